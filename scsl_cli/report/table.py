"""One table, whatever the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

DAGGER = "†"


@dataclass(frozen=True)
class Number:
    """`details` become columns of their own in CSV, and are shown nowhere else."""

    value: float
    digits: int = 4
    signed: bool = False
    spread: float | None = None
    bold: bool = False
    marked: bool = False
    details: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        text = f"{self.value:{'+' if self.signed else ''}z.{self.digits}f}"
        return text if self.spread is None else f"{text} ± {self.spread:.{self.digits}f}"


Cell = Number | str


@dataclass(frozen=True)
class Column:
    """`csv_name` is the header in CSV if that differs; empty leaves the column out of it."""

    header: str
    csv_name: str | None = None


@dataclass(frozen=True)
class Table:
    """`context` repeats in every CSV row what the title and notes say in the other formats."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    context: Mapping[str, str] = field(default_factory=dict)

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)


def columns(*headers: str) -> list[Column]:
    return [Column(header) for header in headers]


def one_line(text: str) -> str:
    """Line breaks and terminal controls in a user's text become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
