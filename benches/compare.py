#!/usr/bin/env python3
"""Time `shepherd lane-check` against plain Git on a real worktree, in one run. Linux only."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
ENV = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}


def git(worktree: Path, *args: str) -> str:
    output = subprocess.check_output(["git", *args], cwd=worktree, env=ENV)
    return os.fsdecode(output).removesuffix("\n")


def build() -> str:
    cargo = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(cargo, cwd=PROJECT, text=True).splitlines()
    return next(path for line in messages if (path := json.loads(line).get("executable")))


def floor(mode: str, worktrees: list[Path], scratch: Path) -> list[str]:
    """Builds floor.c, and gives its command for worktrees that track the same names."""
    program, names = scratch / "floor", scratch / "tracked"
    subprocess.run(["cc", "-O2", "-pthread", "-o", program, PROJECT / "benches/floor.c"], check=True)
    names.write_bytes(os.fsencode(git(worktrees[0], "ls-files", "-z")))
    return [str(program), mode, str(names), *map(str, worktrees)]


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, used = time.perf_counter(), cpu()
    code = subprocess.run(command, cwd=folder, env=ENV, stdout=subprocess.DEVNULL).returncode
    # `git merge-tree` exits 1 for a conflict.
    if code != int("merge-tree" in command):
        sys.exit(f"{command} exited with {code}")
    return time.perf_counter() - start, cpu() - used


def compare(
    title: str,
    commands: dict[str, tuple[list[str], Path]],
    rounds: int,
    between: Callable[[], object] = lambda: None,
) -> None:
    """The commands take turns, so that drift affects all alike. The first is the baseline."""
    times: dict[str, list[tuple[float, float]]] = {label: [] for label in commands}
    for _ in range(rounds + 1):
        between()
        for label, (command, folder) in commands.items():
            times[label].append(measure(command, folder))
    # Round one warms the caches.
    medians = {label: [statistics.median(it) for it in zip(*both[1:])] for label, both in times.items()}
    baselines = next(iter(medians.values()))

    def cell(seconds: float, baseline: float) -> str:
        ratio = f"{seconds / baseline:5.2f}x as long" if seconds >= baseline else f"{baseline / seconds:5.2f}x faster "
        return f"{seconds * 1000:9.1f} ms {ratio}"

    print(f"{title:<50}{'on the clock':<27}CPU")
    for label, both in medians.items():
        print(f"  {label:<44}{' '.join(map(cell, both, baselines))}", flush=True)


def lane_check(shepherd: str, worktree: Path) -> list[str]:
    branch = git(worktree, "symbolic-ref", "HEAD")
    common_dir = git(worktree, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return [
        *(shepherd, "lane-check", "--json", "--root", ".", "--worktree", str(worktree)),
        *("--common-dir", common_dir, "--branch", branch, "--base-ref", branch),
        *("--base-sha", git(worktree, "rev-parse", "HEAD")),
    ]


def regular_files(worktree: Path) -> list[str]:
    """What `hash-object --stdin-paths` can take: it dies on other types and on some names."""
    entries = git(worktree, "ls-files", "-z", "--stage").split("\0")
    names = [entry.partition("\t")[2] for entry in entries if entry.startswith("100")]
    return [name for name in names if name.isprintable() and not name.startswith('"')]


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
    parser.add_argument("--binary", help="in place of a release build")
    args = parser.parse_args()
    worktree = Path(git(args.worktree, "rev-parse", "--show-toplevel"))
    check = lane_check(args.binary or build(), worktree)
    files = regular_files(worktree)
    cores = len(os.sched_getaffinity(0))

    size = sum((worktree / name).stat().st_size for name in files)
    print(f"{len(files)} files, {size / 1e9:.2f} GB, {cores} cores, {git(worktree, 'version')}")

    with tempfile.TemporaryDirectory() as scratch:
        names = Path(scratch, "regular")
        names.write_text("".join(f"{name}\n" for name in files))
        hash_all = 'git status && git hash-object --stdin-paths <"$0"'
        commands = {
            "git status, then hash-object": ["sh", "-c", hash_all, str(names)],
            "shepherd lane-check": check,
            "shepherd lane-check --hashing git": [*check, "--hashing", "git"],
            "only reading every file": floor("read", [worktree], Path(scratch)),
            "git status": ["git", "status"],
        }
        compare("Reading every byte", {label: (it, worktree) for label, it in commands.items()}, args.rounds)

    own, together = peak_memory(check, worktree)
    print(f"peak memory: {own / 1024:.0f} MiB, or {together / 1024:.0f} MiB with Git's processes")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare.py: {error}")
