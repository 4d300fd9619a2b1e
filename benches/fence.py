#!/usr/bin/env python3
"""Measures what the fence adds to a command, and how long the hook takes before an edit.

Usage: benches/fence.py [BINARY [LANES]]    Needs Linux. Every lane has a ledger.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 50
GITCONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(binary: str, lanes: int, root: Path) -> dict[str, list[float]]:
    """The median milliseconds of each command, on the clock and of CPU. The commands take turns."""
    main, env = root / "main", {"PATH": os.environ["PATH"], "HOME": str(root)}

    def run(where: Path, command: list[str], stdin: str = "") -> str:
        done = subprocess.run(command, cwd=where, env=env, input=stdin, text=True, check=True, capture_output=True)
        return done.stdout

    (root / ".gitconfig").write_text(GITCONFIG)
    run(root, ["git", "init", "--initial-branch=main", "main"])
    run(main, ["git", "commit", "--allow-empty", "--message=Start"])
    add = [binary, "worktree", "add", "--run", "bench", "--allow", "src"]
    lane = Path([run(main, [*add, f"lane-{number}"]) for number in range(lanes)][0].strip())

    def edit(path: Path) -> str:
        return json.dumps({"cwd": str(lane), "tool_name": "Edit", "tool_input": {"file_path": str(path)}})

    hook = [binary, "hook", "pre-tool-use"]
    cases = {
        "`true`": (["true"], "", ""),
        "`git rev-parse HEAD`": (["git", "rev-parse", "HEAD"], "", ""),
        "`shepherd fence -- true`": ([binary, "fence", "--", "true"], "", ""),
        "`hook pre-tool-use`, for an edit that passes": (hook, edit(lane / "src/a"), ""),
        "The same, for an edit in the main checkout": (hook, edit(main / "src/a"), "deny"),
        "The same, for an edit out of scope": (hook, edit(lane / "docs/a"), "deny"),
    }
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, (command, stdin, expected) in cases.items():
            start, cpu = time.perf_counter(), cpu_seconds()
            output = run(lane, command, stdin)
            times[name].append((time.perf_counter() - start, cpu_seconds() - cpu))
            assert ("deny" in output) == bool(expected), (name, output)
    return {name: [1000 * statistics.median(column) for column in zip(*taken)] for name, taken in times.items()}


def main() -> None:
    binary = os.path.abspath(sys.argv[1] if len(sys.argv) > 1 else "target/release/shepherd")
    lanes = int(sys.argv[2]) if len(sys.argv) > 2 else 30
    with tempfile.TemporaryDirectory() as folder:
        medians = measure(binary, lanes, Path(folder).resolve())
    baseline = medians["`git rev-parse HEAD`"][0]
    print(f"| In one of {lanes} lanes | Takes | Ratio to `git rev-parse` | CPU |\n|---|---|---|---|")
    for name, (clock, cpu) in medians.items():
        print(f"| {name} | {clock:.1f} ms | {clock / baseline:.1f}x | {cpu:.1f} ms |")


if __name__ == "__main__":
    main()
