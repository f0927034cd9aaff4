"""Every kind of source by name. A source's module is imported only when it is asked for."""

from importlib import import_module
from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.settings import KeyedError
from scsl_cli.datasets.collection import Source

# Maps each kind to a module of this package and its class.
SOURCES = {
    "arrays": "arrays:ArraysSource",
    "nuswide": "nuswide:NusWideSource",
    "voc2007": "voc2007:VocSource",
    "wiki": "wiki:WikiSource",
    "files": "files:FilesSource",
    "demo": "demo:DemoSource",
    "synthetic": "synthetic:SyntheticSource",
}


def source_class(kind: str) -> type[Source]:
    """Import and return the class of a kind of source."""
    module, _, name = SOURCES[kind].partition(":")
    return getattr(import_module(f"scsl_cli.datasets.sources.{module}"), name)


def parse_source(given: Any) -> Source:
    """Return the source that a `dataset.source` block describes."""
    if not isinstance(given, dict) or "kind" not in given:
        raise InputError(f"give a block with a kind: {', '.join(SOURCES)}.")
    if (kind := str(given["kind"]).lower()) not in SOURCES:
        raise KeyedError("kind", f": {kind} is not a source. {suggestion(kind, SOURCES)}")
    return source_class(kind).model_validate(given | {"kind": kind})
