"""One reader behind every table that users bring."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cleanscore.errors import InputError

_BOOLEANS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


@dataclass(frozen=True)
class Table:
    """A user's table. Column names are lower case, and cells are converted only on request."""

    path: Path
    columns: dict[str, list[Any]]
    lines: Sequence[int]

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, cause: str) -> InputError:
        """An error that names the file and the place of a row."""
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column."""
        return next((name for name in names if name in self.columns), None)

    def require(self, *names: str) -> str:
        """The first of `names` that is a column; an error if none is."""
        if found := self.find(*names):
            return found
        raise InputError(f"{self.path}: no column {names[0]!r}; found {', '.join(self.columns)}")

    def values(self, name: str) -> list[Any]:
        """A column's cells as the file has them, which in JSON may be lists or objects."""
        return self.columns[self.require(name)]

    def optional_texts(self, *names: str) -> list[str | None]:
        """A column as text, with None for an empty cell, and throughout if it is absent."""
        cells = self.columns[found] if (found := self.find(*names)) else [None] * len(self)
        return [None if cell is None else str(cell).strip() or None for cell in cells]

    def texts(self, *names: str) -> list[str]:
        """A column as text; an error if it is absent or has an empty cell."""
        name = self.require(*names)
        cells = self.optional_texts(name)
        if None in cells:
            raise self.error(cells.index(None), f"{name!r} is empty")
        return [cell for cell in cells if cell is not None]

    def booleans(self, *names: str) -> list[bool | None]:
        """A column of yes and no, with None for an empty cell, and throughout if it is absent."""
        cells = self.optional_texts(*names)
        for row, cell in enumerate(cells):
            if cell is not None and cell.lower() not in _BOOLEANS:
                raise self.error(row, f"{names[0]!r} is {cell!r}; expected 1 or 0")
        return [None if cell is None else _BOOLEANS[cell.lower()] for cell in cells]

    def numbers(self, *names: str) -> list[float | None]:
        """A column of numbers, with None for an empty cell, and throughout if it is absent."""
        numbers: list[float | None] = []
        for row, cell in enumerate(self.optional_texts(*names)):
            try:
                numbers.append(None if cell is None else float(cell))
            except ValueError:
                raise self.error(row, f"{names[0]!r} is {cell!r}; expected a number") from None
        return numbers


def read_table(path: Path) -> Table:
    """Read CSV, JSON Lines or Parquet."""
    rows: dict[int, dict[str, Any]]
    try:
        if path.suffix == ".parquet":
            rows = dict(enumerate(pq.read_table(path).to_pylist(), start=1))
        else:
            with path.open(encoding="utf-8-sig", newline="") as file:
                if path.suffix == ".jsonl":
                    rows = {n: json.loads(line) for n, line in enumerate(file, 1) if line.strip()}
                else:
                    reader = csv.DictReader(file)
                    rows = dict(enumerate(reader, start=2))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except (ValueError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    if not rows:
        raise InputError(f"{path}: has no rows")
    names = dict.fromkeys(name for row in rows.values() for name in row)
    columns = {str(name).lower(): [row.get(name) for row in rows.values()] for name in names}
    return Table(path, columns, list(rows))
