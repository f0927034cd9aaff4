"""Every kind of source by name."""

from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.settings import KeyedError
from scsl_cli.datasets.collection import Source
from scsl_cli.datasets.sources.arrays import ArraysSource
from scsl_cli.datasets.sources.demo import DemoSource
from scsl_cli.datasets.sources.files import FilesSource
from scsl_cli.datasets.sources.nuswide import NusWideSource
from scsl_cli.datasets.sources.synthetic import SyntheticSource
from scsl_cli.datasets.sources.voc2007 import VocSource
from scsl_cli.datasets.sources.wiki import WikiSource

SOURCES: dict[str, type[Source]] = {
    "arrays": ArraysSource,
    "nuswide": NusWideSource,
    "voc2007": VocSource,
    "wiki": WikiSource,
    "files": FilesSource,
    "demo": DemoSource,
    "synthetic": SyntheticSource,
}


def parse_source(given: Any) -> Source:
    """Return the source that a `dataset.source` block describes."""
    if not isinstance(given, dict) or "kind" not in given:
        raise InputError(f"give a block with a kind: {', '.join(SOURCES)}.")
    if (kind := str(given["kind"]).lower()) not in SOURCES:
        raise KeyedError("kind", f": {kind} is not a source. {suggestion(kind, SOURCES)}")
    return SOURCES[kind].model_validate(given | {"kind": kind})
