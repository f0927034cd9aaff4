#!/usr/bin/env bash
# Installs scsl into .venv and prints the demo's table. Arguments go to `scsl train`.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

set_up
scsl train "$@"
