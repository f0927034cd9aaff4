#!/usr/bin/env bash
# Prints the SCSL paper's Tables 2 and 1, tuned, under the rules `any` and `exact`. The paper
# states no rule, so there is no verdict.
#
#   scripts/reproduce.sh [CONFIG...] [OPTIONS for scsl train]
set -euo pipefail
source "$(dirname "$0")/environment.sh"

configs=()
while [ $# -gt 0 ] && [[ $1 != -* ]]; do
    configs+=("$1")
    shift
done
[ ${#configs[@]} -gt 0 ] || configs=(voc nuswide)
command -v scsl >/dev/null || set_up

status=0
for config in "${configs[@]}"; do
    for rule in any exact; do
        scsl train --config "$config" --tune --set "evaluation.relevance=$rule" \
            --set "output=runs/$(basename "$config" .yaml)-$rule" "$@" || status=$?
        echo
    done
done
exit $status
