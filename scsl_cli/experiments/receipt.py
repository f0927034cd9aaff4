"""Answering a repeated `train` without loading a method, when no file that it used has changed.

Importing SciPy and scikit-learn takes longer than all else in such a run, so this imports neither.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import digest, stamp, write_text
from scsl_cli.config.finding import default_run_path
from scsl_cli.experiments.request import Request
from scsl_cli.results.schema import Results

PACKAGE = Path(__file__).parents[1]

Stamps = dict[str, list[int] | None]


def stamps_of(paths: Iterable[Path | str]) -> Stamps:
    return {str(path): _stamp(Path(path)) for path in paths}


def code_stamps() -> Stamps:
    return stamps_of(sorted(PACKAGE.rglob("*.py")))


def write_receipt(request: Request, stamps: Stamps, results: Results, notes: list[str]) -> None:
    """An input's stamp must be from before it was read."""
    keys = request.keys
    content = {"stamps": stamps, "results": results.to_json(), "notes": notes}
    with suppress(InputError):
        write_text(
            _path(request, keys), json.dumps(content | {"seal": _seal(request, keys, content)})
        )


def repeated_results(request: Request) -> Results | None:
    """Those of the folder's last job, if this is the same job and it would do nothing."""
    if isinstance(request.config, Mapping) or isinstance(request.overrides, Mapping):
        return None
    keys = request.keys
    path = _path(request, keys)
    try:
        content = json.loads(path.read_bytes())
        is_same_job = content.pop("seal") == _seal(request, keys, content)
    except (OSError, ValueError, KeyError, AttributeError, TypeError):
        return None
    if not is_same_job or stamps_of(content["stamps"]) != content["stamps"]:
        return None
    note(f"reusing the unchanged models in {path.parent}; --fresh fits them again")
    for message in content["notes"]:
        note(message)
    return Results.model_validate_json(content["results"])


def _path(request: Request, keys: Mapping[str, Any]) -> Path:
    output = keys.get("output")
    root = Path(str(output)).expanduser() if output else default_run_path(str(keys["name"]))
    return (root / "generated" if request.synthetic else root) / "store" / "receipt.json"


def _seal(request: Request, keys: Mapping[str, Any], content: Mapping[str, Any]) -> str:
    """Of the job and the receipt itself. `repr` keeps the order of rows and views."""
    options = list(request.methods), request.tune, request.synthetic
    return digest(repr(keys), options, Path.cwd(), PACKAGE, content)


def _stamp(path: Path) -> list[int] | None:
    try:
        return list(stamp(path))
    except OSError:
        return None
