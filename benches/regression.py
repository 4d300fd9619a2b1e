#!/usr/bin/env python3
"""Benchmark a base commit and then this checkout, and fail on a clear regression."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
# Shared runners are noisy, so the whole confidence interval must lie above this slowdown.
TOLERANCE = 0.25


def bench(source: Path, results: Path, *options: str) -> None:
    command = ["cargo", "bench", "--locked", "--features", "shepherd/internals", "--", *options]
    env = os.environ | {"CRITERION_HOME": str(results)}
    subprocess.run(command, cwd=source, env=env, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="the commit to compare with")
    parser.add_argument("--only", default="", help="a pattern for the benchmarks to run")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        source, results = Path(folder, "base"), Path(folder, "results")
        source.mkdir()
        archive = ["git", "archive", "--end-of-options", args.base]
        tar = subprocess.check_output(archive, cwd=PROJECT)
        subprocess.run(["tar", "-x"], cwd=source, input=tar, check=True)
        bench(source, results, "--save-baseline", "before", args.only)
        bench(PROJECT, results, "--baseline-lenient", "before", args.only)

        slowdowns = {}
        for change in results.rglob("change/estimates.json"):
            name = str(change.parent.parent.relative_to(results))
            interval = json.loads(change.read_text())["median"]["confidence_interval"]
            # A baseline measures Git, which the change cannot have slowed.
            if not name.endswith("baseline"):
                slowdowns[name] = interval["lower_bound"]

    if not slowdowns:
        print("no benchmark ran on both sides")
        return 1
    regressions = {name: least for name, least in slowdowns.items() if least > TOLERANCE}
    for name, least in sorted(regressions.items()):
        print(f"{name} is at least {least:.0%} slower")
    print(f"{len(regressions)} of {len(slowdowns)} benchmarks regressed")
    return 1 if regressions else 0


if __name__ == "__main__":
    sys.exit(main())
