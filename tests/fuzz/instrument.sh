#!/usr/bin/env bash
# Wraps rustc for the workspace's crates alone, so that the dependencies need no second build.
set -euo pipefail

# A build script has no libFuzzer to link with.
[[ $* != *build_script_* ]] || exec "$@"
exec "$@" --cfg fuzzing -Cpasses=sancov-module \
	-Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares}
