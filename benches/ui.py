#!/usr/bin/env python3
"""Time what `shepherd ui` serves for 100 lanes, beside `shepherd status` and `git diff`."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from compare import ENV, build, git
from ratios import IDENTITY

LANES = 100
ROUNDS = 5
LINES = 50_000


def make_lanes(top: Path) -> Path:
    main = top / "main"
    git(top, "init", "-q", "-b", "main", str(main))
    for number in range(50):
        (main / f"{number}.py").write_text(f"n = {number}\n")
    git(main, "add", ".")
    git(main, "commit", "-qm", "Start")
    for number in range(LANES):
        lane = top / f"lane-{number}"
        git(main, "worktree", "add", "-q", str(lane))
        (lane / f"{number % 50}.py").write_text(f"n = -{number}\n")
        git(lane, "commit", "-qam", "Work")
    (top / "lane-0/long.py").write_text("".join(f"n = f({it})\n" for it in range(LINES)))
    git(top / "lane-0", "add", ".")
    return main


@contextmanager
def serving(binary: str, main: Path) -> Iterator[Callable[[str], str]]:
    """Gives a function that fetches a page."""
    command = [binary, "ui", "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=main, env=ENV, text=True, **pipes) as server:
        try:
            url = server.stdout.readline().strip()
            client = urllib.request.build_opener(
                urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
            )
            client.open(url).read()
            yield lambda path: client.open(url.partition("/?")[0] + path).read().decode()
        finally:
            server.terminate()


def one_round(binary: str, main: Path, round: int) -> Iterator[tuple[str, float]]:
    start = 0.0

    def lap(label: str) -> tuple[str, float]:
        return label, time.perf_counter() - start

    def wait_for(path: str, text: str) -> None:
        while text not in get(path):
            time.sleep(0.05)

    for label, command in [
        ("shepherd status", [binary, "status"]),
        (f"git diff of {LINES} lines", ["git", "-C", "../lane-0", "diff", "HEAD"]),
    ]:
        start = time.perf_counter()
        subprocess.run(command, cwd=main, env=ENV, stdout=subprocess.DEVNULL, check=True)
        yield lap(label)

    start = time.perf_counter()
    with serving(binary, main) as get:
        wait_for("/", 'class="work"')
        yield lap("from the start to the first rows with facts")
        wait_for("/", "data-complete")
        yield lap("from the start to all rows")
        time.sleep(5)

        start = time.perf_counter()
        (main.parent / f"lane-{LANES - 1 - round}/edited-{round}").write_text("new\n")
        wait_for(f"/?q=edited-{round}", "1 changed")
        yield lap("from an edit to its row")
        time.sleep(5)

        start = time.perf_counter()
        key = re.findall(r'id="file-(\w+)"', get("/diff?name=lane-0"))[-1]
        wait_for(f"/diff/lines?name=lane-0&file={key}", ">999<")
        yield lap(f"the first part of a diff of {LINES} lines")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: a release build")
    binary = parser.parse_args().binary or build()
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as top:
        ENV.update(IDENTITY, SHEPHERD_HOME=f"{top}/home")
        repository = make_lanes(Path(top))
        for round in range(ROUNDS):
            for label, seconds in one_round(binary, repository, round):
                times[label].append(seconds)
    baseline = statistics.median(times["shepherd status"])
    print(f"{'median':>9} {'first':>9}   ratio")
    for label, seconds in times.items():
        median = statistics.median(seconds)
        print(f"{median:7.2f} s {seconds[0]:7.2f} s {median / baseline:6.2f}x  {label}")


if __name__ == "__main__":
    main()
