#!/usr/bin/env python3
"""Measure what `status --watch` costs while nothing happens, and how soon it shows an edit. Linux only."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def make_lanes(root: Path, lanes: int, folders: int, env: dict[str, str]) -> None:
    main = root / "main"
    for number in range(folders):
        (main / f"src/{number}").mkdir(parents=True)
        (main / f"src/{number}/file.txt").write_text(f"{number}\n")
    (main / ".gitignore").write_text("node_modules\n*.log\n")
    script = f"""git init -qb main && git add . && git commit -qm base
        for lane in $(seq {lanes}); do
            git worktree add -q ../lane-$lane && seq -f ../lane-$lane/node_modules/%g 200 | xargs mkdir -p
        done"""
    subprocess.run(["sh", "-ec", script], cwd=main, env=env, check=True)


def cpu_seconds(pid: int) -> float:
    """Those of the process and of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shepherd", type=lambda it: Path(it).resolve())
    parser.add_argument("--lanes", type=int, default=30)
    parser.add_argument("--folders", type=int, default=100)
    parser.add_argument("--idle", type=int, default=60, help="seconds")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        env = {"PATH": os.environ["PATH"], "HOME": folder, "EMAIL": "bench@example.invalid"}
        env |= {"GIT_AUTHOR_NAME": "Bench", "GIT_COMMITTER_NAME": "Bench"}
        make_lanes(root, args.lanes, args.folders, env)
        status = [args.shepherd, "status", "--json", "--root", root / "main"]
        for _ in range(2):
            start, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(status, env=env, stdout=subprocess.DEVNULL, check=True)
            board = time.monotonic() - start
            board_cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used

        with subprocess.Popen([*status, "--watch"], env=env, stdout=subprocess.PIPE) as watch:
            assert watch.stdout
            watch.stdout.readline()
            before = cpu_seconds(watch.pid)
            time.sleep(args.idle)
            idle = (cpu_seconds(watch.pid) - before) / args.idle
            delays = []
            for edits in range(1, 6):
                (root / f"lane-1/src/{edits}/file.txt").write_text("edited\n")
                start = time.monotonic()
                for line in watch.stdout:
                    if json.loads(line)["lanes"][1]["changes_total"] == edits:
                        break
                delays.append(time.monotonic() - start)
            watch.terminate()

    delay = statistics.median(delays)
    print(f"one board: {board:.2f} s, with {board_cpu:.2f} s of CPU")
    print(f"idle: {idle:.2%} of a core")
    print(f"an edit shows after {delay:.2f} s, or {delay / board:.1f} boards")


if __name__ == "__main__":
    main()
