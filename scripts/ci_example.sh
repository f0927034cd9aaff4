#!/usr/bin/env bash
# Guards a table in continuous integration: record its scores once, and check them on each change.
# Copy it into your own project; it needs only `scsl` on the PATH.
#
#   scripts/ci_example.sh record expected.json --config mine    # once; then commit expected.json
#   scripts/ci_example.sh check expected.json --config mine     # in CI
#   scripts/ci_example.sh                                       # both, on the demo
#
# Options after the file go to `scsl train`. TOLERANCE is how far a score may move.
# The exit status is scsl's: 0 passed, 1 a method failed, 2 bad input, 3 a score moved.
set -euo pipefail

record() {
    local expected=$1 status=0
    shift
    # A run that fails must not replace the scores that are there.
    scsl train "$@" --format json >"$expected.new" || status=$?
    if [ $status = 0 ]; then
        mv "$expected.new" "$expected"
        echo "recorded the scores in $expected"
    else
        rm -f "$expected.new"
        echo "nothing was recorded: scsl ended with status $status" >&2
    fi
    return $status
}

check() {
    local expected=$1 status=0
    shift
    # --fresh fits again, so that a cached run folder cannot hide a change in a library.
    scsl train "$@" --fresh --check "${TOLERANCE:-0.001}" --against "$expected" || status=$?
    case $status in
        0) echo "passed: every score matches $expected" ;;
        1) echo "failed: a method that $expected does not list could not be fitted" >&2 ;;
        2) echo "failed: the config, the data or $expected could not be used" >&2 ;;
        3) echo "failed: a score moved or is missing. If that is intended, record again" >&2 ;;
    esac
    return $status
}

if [ $# = 0 ]; then
    mkdir -p runs
    record runs/demo-expected.json --config demo
    check runs/demo-expected.json --config demo
elif [ $# -ge 2 ] && [[ $1 == record || $1 == check ]]; then
    "$@"
else
    echo "usage: $0 [record|check FILE [OPTIONS for scsl train]]" >&2
    exit 2
fi
