#!/usr/bin/env python3
"""Time Shepherd beside plain Git, in paired runs, and print each ratio. Linux only.

The small repositories are generated. With --tree, eight lanes of that repository are added
beside it, and kept for the next run.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from compare import ENV, build, compare, floor, git, peak_memory

Command = list[str]
IDENTITY = {
    f"GIT_{role}_{part}": "bench" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def new_repository(folder: Path, files: dict[str, bytes]) -> Path:
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "start")
    # An index as new as its files would make `git status` read them all.
    time.sleep(1.1)
    git(folder, "update-index", "--really-refresh", "--force-write-index")
    return folder


def numbered(name: object, lines: int, end: str = "\n") -> bytes:
    return "".join(f"line {number} of file {name}{end}" for number in range(lines)).encode()


def lane_check(shepherd: str, top: Path) -> Command:
    return [
        *(shepherd, "lane-check", "--json", "--require-clean", "--worktree", str(top)),
        *("--common-dir", str(top / ".git"), "--branch", "refs/heads/main"),
        *("--base-ref", "refs/heads/main", "--base-sha", git(top, "rev-parse", "HEAD")),
    ]


def large_lanes(shepherd: str, main: Path, scratch: Path, rounds: int) -> None:
    lanes = [main, *(main.with_name(f"{main.name}-lane-{number}") for number in range(1, 8))]
    files = [name for name in git(main, "ls-files").splitlines() if name.endswith(".c")][::500]
    for number, lane in enumerate(lanes[1:]):
        if not lane.exists():
            git(main, "worktree", "add", "-q", "-b", lane.name, str(lane))
            (lane / files[number]).write_text("committed\n")
            git(lane, "commit", "-qam", "work")
            (lane / "untracked.txt").write_text("new\n")
            time.sleep(1.1)
            git(lane, "update-index", "--refresh", "--force-write-index")

    def edit() -> None:
        for lane in lanes[1:]:
            for name in files[10:13]:
                (lane / name).write_text(f"{time.time()}\n")

    loop = 'for lane; do git -C "$lane" status --porcelain; done'
    commands = {
        "git status in each, in turn": (["sh", "-c", loop, "sh", *map(str, lanes)], main),
        "shepherd status": ([shepherd, "status"], main),
        "only one fstatat for each file": (floor("stat", lanes, scratch), main),
    }
    if shutil.which("wt"):
        commands["wt list"] = (["sh", "-c", "wt list 2>&1"], main)
    edit()
    compare("8 large lanes with a few changes", commands, rounds)
    compare("The same, with 21 files edited before each look", commands, rounds, between=edit)
    for flags in ([], ["--full"]):
        own, _ = peak_memory([shepherd, "status", *flags], main)
        print(f"  own peak memory of {' '.join(['status', *flags])}: {own / 1024:.0f} MiB")


def overlapping_lanes(shepherd: str, scratch: Path, rounds: int) -> None:
    """Every lane edits one shared file, and every fifth the same line of it."""
    mains = {}
    for count in (10, 100):
        files = {f"src/{number}.txt": numbered(number, 400) for number in range(50)}
        main = mains[count] = new_repository(scratch / f"overlap-{count}/main", files)
        for number in range(count):
            lane = main.with_name(f"lane-{number}")
            git(main, "worktree", "add", "-q", str(lane))
            line = f"line {3 * number if number % 5 else 0} of".encode()
            (lane / "src/0.txt").write_bytes(files["src/0.txt"].replace(line, lane.name.encode()))
            git(lane, "commit", "-qam", "work")
    for flags in ([], ["--full"]):
        status = [shepherd, "status", *flags]
        commands = {f"{count} lanes": (status, main) for count, main in mains.items()}
        compare(f"{' '.join(status[1:])} of lanes that overlap", commands, rounds)


def far_behind(shepherd: str, scratch: Path, rounds: int) -> None:
    """The base rewrites the lane's line in every tenth of 5,000 commits."""
    files = {f"{number % 40}/{number}.txt": numbered(number, 100) for number in range(2000)}
    main, lane = new_repository(scratch / "behind/main", files), scratch / "behind/lane"
    git(main, "worktree", "add", "-q", str(lane))
    (lane / "0/0.txt").write_bytes(b"the lane's line\n" + files["0/0.txt"])
    git(lane, "commit", "-qam", "work")
    stream = [b"reset refs/heads/main\nfrom refs/heads/main^0\n"]
    for number in range(5000):
        name = list(files)[number % 2000 if number % 10 else 0]
        content = b"commit %d\n" % number + files[name]
        stream.append(b"commit refs/heads/main\ncommitter a <a> %d +0000\ndata 0\n" % (time.time() + number))
        stream.append(b"M 644 inline %s\ndata %d\n%s\n" % (name.encode(), len(content), content))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=main, env=ENV, input=b"".join(stream), check=True)
    git(main, "reset", "-q", "--hard")
    status = [shepherd, "status", "lane"]
    commands = {
        "git merge-tree": (["git", "merge-tree", "--write-tree", "main", "lane"], main),
        "shepherd status": (status, main),
        "shepherd status --full": ([*status, "--full"], main),
    }
    compare("A conflicting lane, 5,000 commits behind", commands, rounds)
    own, together = peak_memory([*status, "--full"], main)
    print(f"  peak memory with --full: {own / 1024:.0f} MiB, or {together / 1024:.0f} MiB with Git")


def small_check(shepherd: str, scratch: Path, rounds: int) -> None:
    top = new_repository(scratch / "small", {f"src/{number}": numbered(number, 180) for number in range(55)})
    check = lane_check(shepherd, top)
    log = subprocess.run(check, env=ENV | {"SHEPHERD_LOG": "debug"}, capture_output=True, text=True).stderr
    children = [line.partition(" ms: ")[2] for line in log.splitlines() if " child " in line]
    # All at once and with no Shepherd, which no order of asking Git can beat.
    floor = " & ".join([*children, "wait"])
    commands = {
        "git status": (["git", "status"], top),
        "shepherd lane-check": (check, top),
        f"its {len(children)} Git children alone, all at once": (["sh", "-c", floor], top),
        "shepherd --version": ([shepherd, "--version"], top),
    }
    compare("55 files", commands, 20 * rounds)


def crlf_check(shepherd: str, scratch: Path, rounds: int) -> None:
    files = {f"{number % 50}/{number}.txt": numbered(number, 180, "\r\n") for number in range(5000)}
    top = new_repository(scratch / "crlf", files | {".gitattributes": b"*.txt text eol=crlf\n"})
    baseline = "git status && git ls-files | git hash-object --stdin-paths"
    commands = {
        "git status, then hash-object": (["sh", "-c", baseline], top),
        "shepherd lane-check": (lane_check(shepherd, top), top),
    }
    plain = new_repository(scratch / "lf", {name: text.replace(b"\r", b"") for name, text in files.items()})
    commands["shepherd lane-check, the same files with LF"] = (lane_check(shepherd, plain), plain)
    compare("5,000 CRLF files under eol=crlf", commands, 3 * rounds)


def main() -> None:
    generated = {"overlap": overlapping_lanes, "behind": far_behind, "small": small_check, "crlf": crlf_check}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, help="the main checkout of a large repository")
    parser.add_argument("--only", nargs="*", choices=generated, default=list(generated))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--binary", help="in place of a release build")
    args = parser.parse_args()
    shepherd = args.binary or build()
    with tempfile.TemporaryDirectory() as scratch:
        ENV.update(IDENTITY, SHEPHERD_HOME=f"{scratch}/home")
        if args.tree:
            large_lanes(shepherd, args.tree.resolve(), Path(scratch), args.rounds)
        for name in args.only:
            generated[name](shepherd, Path(scratch), args.rounds)


if __name__ == "__main__":
    main()
