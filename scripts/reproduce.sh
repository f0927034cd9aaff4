#!/usr/bin/env bash
# Runs the SCSL paper's Tables 2 and 1 under each rule of relevance that it may have used, and
# ends with a summary of how near each comes to the published scores. See --help.
#
#   scripts/reproduce.sh voc --data features.h5
set -euo pipefail
source "$(dirname "$0")/environment.sh"

use_scsl
exec python3 "$project/scripts/reproduce.py" "$@"
