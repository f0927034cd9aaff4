#!/usr/bin/env bash
# Installs scsl and its test tools into .venv and runs the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

set_up test,cluster
if [ -d "${SCSL_TEST_DATA:-}" ]; then
    SCSL_TEST_DATA=$(cd "$SCSL_TEST_DATA" && pwd)
fi
cd "$project"
# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the package again.
python -m compileall -q scsl_cli
# One process a core, so one BLAS thread each.
OMP_NUM_THREADS=1 pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal "$@"
