# Sourced by the other scripts. It sets up .venv in the project's folder.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
environment=${SCSL_VENV:-$project/.venv}

# set_up [EXTRAS]: does nothing if these extras are installed and pyproject.toml is unchanged.
set_up() {
    if [ ! -x "$environment/bin/python" ]; then
        python=$(find_python)
        "$python" -m venv "$environment"
    fi
    local marker="$environment/installed-${1:-core}"
    if ! cmp -s "$project/pyproject.toml" "$marker"; then
        echo "installing into $environment" >&2
        "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
            --editable "$project${1:+[$1]}" >&2
        cp "$project/pyproject.toml" "$marker"
    fi
    PATH="$environment/bin:$PATH"
}

# use_scsl: keeps the active environment if scsl is installed there, and otherwise sets up .venv.
use_scsl() {
    { command -v scsl && python3 -P -c 'import scsl_cli'; } >/dev/null 2>&1 || set_up
}

find_python() {
    for python in ${PYTHON:-} python3 python3.13 python3.12 python3.11 python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "error: Python 3.11 or newer is needed. Set PYTHON to its path." >&2
    return 2
}
