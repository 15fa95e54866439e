"""Prints rows as they come: as a table for people, as JSON lines, or as CSV."""

import csv
import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..errors import UnsupportedInput
from ..units import PER_HARTREE

Row = dict[str, Any]
_DECIMALS = {"kcal/mol": 3, "kJ/mol": 3, "eV": 5, "Hartree": 8}


class Column(NamedTuple):
    """A key that ends in _hartree is shown in the chosen unit, unless it is a total, which tables show in Hartree."""

    key: str
    title: str
    width: int = 0
    format: str = ""
    total: bool = False


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def refusal_row(refusal: UnsupportedInput) -> Row:
    return {"error": str(refusal), "error_code": refusal.code}


class Table:
    def __init__(self, arguments: Namespace, columns: Sequence[Column], extra: Sequence[str] = ()) -> None:
        """`extra` keys appear in CSV, after the columns, and not in the table."""
        self.style = "json" if arguments.json else "csv" if arguments.csv else "table"
        self.unit, self.columns, self.refused, self._begun = arguments.unit, columns, False, False
        self._keys = [*(column.key for column in columns), *extra, "error", "error_code"]

    @staticmethod
    def refuse(arguments: Namespace, refusal: UnsupportedInput) -> None:
        """Report a refusal of the whole command."""
        if getattr(arguments, "json", False):
            print(json.dumps(refusal_row(refusal)))
        print(f"zetalift: {printable(str(refusal))}", file=sys.stderr)

    def _unit_of(self, column: Column) -> str | None:
        return ("Hartree" if column.total else self.unit) if column.key.endswith("_hartree") else None

    def _line(self, cells: Iterable[str]) -> str:
        parts = []
        for column, cell in zip(self.columns, cells, strict=False):
            unit = self._unit_of(column)
            width = max(column.width, len(column.title), (16 if column.total else 10) * bool(unit))
            parts.append(cell.rjust(width) if unit or column.format else cell.ljust(width))
        return "  ".join(parts)

    def _cell(self, column: Column, value: Any) -> str:
        if value is None:
            return ""
        if unit := self._unit_of(column):
            return f"{value * PER_HARTREE[unit]:z.{_DECIMALS[unit]}f}"
        return printable(format(value, column.format))

    def _csv_cell(self, key: str, value: Any) -> Any:
        if isinstance(value, list):
            return json.dumps(value)
        if isinstance(value, str):  # a spreadsheet would run such text as a formula
            return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
        return value * PER_HARTREE[self.unit] if value is not None and key.endswith("_hartree") else value

    def _write_csv(self, row: Row) -> None:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        if not self._begun:
            suffix = "_" + self.unit.lower().replace("/", "_")
            writer.writerow(key.removesuffix("_hartree") + suffix * key.endswith("_hartree") for key in self._keys)
        writer.writerow(self._csv_cell(key, row.get(key)) for key in self._keys)

    def _write_text(self, row: Row) -> None:
        if not self._begun:
            print(self._line(column.title for column in self.columns).rstrip())
            print(self._line(self._unit_of(column) or "" for column in self.columns).rstrip())
        cells = [self._cell(column, row.get(column.key)) for column in self.columns]
        print(self._line(cells).rstrip() + (f"  refused: {printable(row['error'])}" if "error" in row else ""))

    def write(self, row: Row, notes: Iterable[str] = ()) -> None:
        """`notes` are lines for people, printed under the row."""
        self.refused |= "error" in row
        if self.style == "json":
            print(json.dumps(row))
        elif self.style == "csv":
            self._write_csv(row)
        else:
            self._write_text(row)
            self.note(*(f"    {note}" for note in notes))
        self._begun = True

    def note(self, *lines: str) -> None:
        for line in lines if self.style == "table" else ():
            print(printable(line))

    @property
    def status(self) -> int:
        return 3 * self.refused
