"""What `run` returns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.formats import TEXT_FORMATS
from scsl_cli.report.result_tables import result_tables
from scsl_cli.report.table import Table
from scsl_cli.results.schema import Results, as_json


@dataclass(frozen=True, repr=False)
class RunResults:
    """The results of one config or several. It prints as a table, in a notebook too.

    Attributes:
        runs: Each config's results.
        settings: The first config's `table` block.
    """

    runs: Sequence[Results]
    settings: TableSettings

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_json(self.runs)

    def table(self, format: str = "table") -> str:
        """The tables as text.

        Args:
            format: table (as in the terminal), csv, markdown, latex, html or json.

        Raises:
            ValueError: If there is no such format.
        """
        if format == "json":
            return json.dumps(self.to_dict(), indent=2) + "\n"
        if format not in TEXT_FORMATS:
            raise InputError(
                f"{format} is not a format. {suggestion(format, [*TEXT_FORMATS, 'json'])}"
            )
        return TEXT_FORMATS[format](self.tables())

    def tables(self) -> list[Table]:
        return result_tables(self.runs, self.settings)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return self.table("html")
