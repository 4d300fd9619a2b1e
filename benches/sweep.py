#!/usr/bin/env python3
"""Measures how a sweep's time grows with the number of lanes.

Usage: benches/sweep.py [BINARY [LANES...]]    Each lane was squashed, and has ignored litter.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = 200
GITCONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n[maintenance]\nauto = false\n[gc]\nauto = 0\n"


def measure(binary: str, lanes: int) -> tuple[float, float]:
    """The seconds that the plan takes, and those that the real sweep takes."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        main = root / "main"
        env = {"PATH": os.environ["PATH"], "HOME": str(root)}

        def run(where: Path, *command: str) -> bytes:
            return subprocess.run(command, cwd=where, env=env, check=True, capture_output=True).stdout

        def commit(where: Path) -> None:
            run(where, "git", "add", "--all")
            run(where, "git", "commit", "-m", f"Work in {where.name}")

        def timed(*flags: str) -> float:
            start = time.perf_counter()
            report = json.loads(run(main, binary, "sweep", "--json", *flags))
            seconds = time.perf_counter() - start
            assert sum(row["action"] == "remove" for row in report["lanes"]) == lanes, report
            return seconds

        (root / ".gitconfig").write_text(GITCONFIG)
        run(root, "git", "init", "--initial-branch=main", "main")
        (main / ".gitignore").write_text(".env\nnode_modules\n")
        for number in range(FILES):
            (main / f"file-{number}.txt").write_text(f"{number}\n")
        commit(main)
        names = [f"lane-{number}" for number in range(lanes)]
        for name in names:
            lane = root / name
            run(main, "git", "worktree", "add", str(lane))
            (lane / "node_modules").mkdir()
            for path in (f"{name}.txt", ".env", "node_modules/index.js"):
                (lane / path).write_text(f"{name} {path}\n")
            commit(lane)
        for name in names:
            run(main, "git", "merge", "--squash", name)
            commit(main)
        return timed(), timed("--yes")


def main() -> None:
    binary = os.path.abspath(sys.argv[1] if len(sys.argv) > 1 else "target/release/shepherd")
    counts = [int(count) for count in sys.argv[2:]] or [10, 200]
    times = [measure(binary, count) for count in counts]
    print("| Lanes | `sweep` | `sweep --yes` |\n|---|---|---|")
    for count, row in zip(counts, times):
        cells = (f"{seconds:.2f} s ({seconds / first:.1f}x)" for seconds, first in zip(row, times[0]))
        print(f"| {count} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
