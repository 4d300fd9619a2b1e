#!/usr/bin/env python3
"""Time `shepherd lane-check` against plain Git on a real worktree, in one run. Linux only."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
ENV = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
SHEPHERD = "shepherd lane-check"
BASELINE = "git status, then hash-object"


def git(worktree: Path, *args: str) -> str:
    output = subprocess.check_output(["git", *args], cwd=worktree, env=ENV)
    return os.fsdecode(output).removesuffix("\n")


def build() -> str:
    cargo = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(cargo, cwd=PROJECT, text=True).splitlines()
    return next(path for line in messages if (path := json.loads(line).get("executable")))


def lane_check(worktree: Path) -> list[str]:
    branch = git(worktree, "symbolic-ref", "HEAD")
    common_dir = git(worktree, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return [
        *(build(), "lane-check", "--json", "--root", ".", "--worktree", str(worktree)),
        *("--common-dir", common_dir, "--branch", branch, "--base-ref", branch),
        *("--base-sha", git(worktree, "rev-parse", "HEAD")),
    ]


def regular_files(worktree: Path) -> list[str]:
    """What `hash-object --stdin-paths` can take: it dies on other types and on some names."""
    entries = git(worktree, "ls-files", "-z", "--stage").split("\0")
    names = [entry.partition("\t")[2] for entry in entries if entry.startswith("100")]
    return [name for name in names if name.isprintable() and not name.startswith('"')]


def seconds(command: list[str], worktree: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=worktree, env=ENV, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def kibibytes(pid: str, file: str, field: str) -> int:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    except OSError:  # The process has just ended.
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(field)), 0)


def children(pid: int) -> list[str]:
    try:
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # A thread has just ended.
        return []
    return " ".join(lists).split()


def peak_memory(command: list[str], worktree: Path) -> tuple[int, int]:
    """Shepherd's own peak RSS, and the highest sampled PSS of it and its children, in KiB."""
    own = together = 0
    with subprocess.Popen(command, cwd=worktree, env=ENV, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            family = [str(process.pid), *children(process.pid)]
            own = max(own, kibibytes(family[0], "status", "VmHWM:"))
            together = max(together, sum(kibibytes(pid, "smaps_rollup", "Pss:") for pid in family))
    return own, together


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worktree", type=Path, help="a worktree with a branch checked out")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    worktree = Path(git(args.worktree, "rev-parse", "--show-toplevel"))
    check = lane_check(worktree)
    files = regular_files(worktree)
    cores = len(os.sched_getaffinity(0))

    with tempfile.NamedTemporaryFile("w") as names:
        names.write("".join(f"{name}\n" for name in files))
        names.flush()
        hash_all = 'git status && git hash-object --stdin-paths <"$0"'
        read_all = f'xargs -d "\\n" -P {cores} -n 4000 cat -- <"$0"'
        commands = {
            BASELINE: ["sh", "-c", hash_all, names.name],
            SHEPHERD: check,
            f"{SHEPHERD} --hashing git": [*check, "--hashing", "git"],
            "reading every file with cat": ["sh", "-c", read_all, names.name],
            "git status": ["git", "status"],
        }
        # The commands take turns, so that drift affects all alike. Round one warms the cache.
        rounds = [
            {label: seconds(command, worktree) for label, command in commands.items()}
            for _ in range(args.rounds + 1)
        ][1:]

    size = sum((worktree / name).stat().st_size for name in files)
    print(f"{len(files)} files, {size / 1e9:.2f} GB, {cores} cores, {git(worktree, 'version')}")
    medians = {label: statistics.median(times[label] for times in rounds) for label in commands}
    for label, median in medians.items():
        print(f"{label:<36}{median:8.3f} s{medians[BASELINE] / median:8.1f}x")
    own, together = peak_memory(check, worktree)
    print(f"peak memory: {own / 1024:.0f} MiB, or {together / 1024:.0f} MiB with Git's processes")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare.py: {error}")
