#!/usr/bin/env python3
"""Time `shepherd task select` against `cp -r` and one `sync` of the same files. Linux only."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import build, measure

PER_FOLDER = 100
BYTES = 4096
CASES = ("new files in new folders", "new files in old folders", "edited files")


def generate(root: Path, files: int, with_content: bool) -> None:
    for number in range(files):
        folder = root / "data" / str(number // PER_FOLDER)
        folder.mkdir(parents=True, exist_ok=True)
        if with_content:
            (folder / f"{number}.txt").write_bytes(os.urandom(BYTES))


def target(folder: Path, case: str, files: int) -> Path:
    folder.mkdir()
    if case != CASES[0]:
        generate(folder, files, with_content=case == CASES[2])
    return folder


def one_round(binary: str, folder: Path, case: str, files: int) -> tuple[float, float]:
    """The seconds that `select` takes, and those of the baseline on an equal folder."""
    source, bound, copied = folder / "source", folder / "bound", folder / "copied"
    generate(source, files, with_content=True)
    target(bound, case, files)
    target(copied, case, files)
    shepherd = ["env", f"SHEPHERD_HOME={folder / 'home'}", binary, "task"]
    copy = 'cp -r "$0/data" "$SHEPHERD_BIND_ALL"'
    start = [*shepherd, "run", "--json", "--rw", f"all={bound}", "--", "sh", "-c", copy, str(source)]
    run = json.loads(subprocess.check_output(start))["run"]

    os.sync()
    selecting = measure([*shepherd, "select", "--json", run], folder)[0]
    os.sync()
    copying = measure(["sh", "-c", "cp -r source/data copied && sync"], folder)[0]
    subprocess.run(["diff", "-rq", bound, copied], check=True)
    return selecting, copying


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="by default, a release build is made")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    binary = str(args.binary.resolve()) if args.binary else build()

    print(f"{args.files} files of {BYTES} bytes in {tempfile.gettempdir()}")
    print(f"{'':<26}{'select':>9}{'cp, sync':>11}{'ratio':>8}")
    # Deleting between rounds would slow ext4's search for free inodes.
    with tempfile.TemporaryDirectory() as top:
        for case in CASES:
            folders = [Path(tempfile.mkdtemp(dir=top)) for _ in range(args.rounds)]
            rounds = [one_round(binary, folder, case, args.files) for folder in folders]
            selecting, copying = map(statistics.median, zip(*rounds))
            print(f"{case:<26}{selecting:7.3f} s{copying:9.3f} s{selecting / copying:7.1f}x")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"task_select.py: {error}")
