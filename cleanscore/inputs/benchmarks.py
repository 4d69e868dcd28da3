"""A bare benchmark, read as the public forms of its parents."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from cleanscore.errors import InputError, suggest
from cleanscore.forms.form import LETTERS, PUBLIC, Bank, Form, Kind
from cleanscore.inputs.datasets import files_of
from cleanscore.inputs.table import Table, read_table
from cleanscore.spec.source import Columns, KeyStyle, Source

_USUAL = {
    "question": ("question.stem", "question", "problem", "prompt", "input", "query"),
    "answer": ("answerkey", "answer_key", "answer", "gold", "target", "label"),
    "options": ("question.choices", "choices", "options"),
    "solution": ("solution",),
    "id": ("parent_id", "id", "question_id"),
    "cluster": ("cluster",),
}
_NUMBER = re.compile(r"(-?)\$?((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)")
_MOSTLY = 0.8


@dataclass(frozen=True)
class _Row:
    table: Table
    index: int
    question: str
    answer: str
    options: tuple[str, ...]
    labels: tuple[str, ...]
    solution: str | None
    id: str | None
    cluster: str | None

    def error(self, cause: str) -> InputError:
        return self.table.error(self.index, cause)


def read_benchmark(source: Source | Path, *, benchmark: str, bank: Bank = "audit") -> list[Form]:
    """One public form per row. A parent without an id is named after its zero-based row."""
    source = Source(path=source) if isinstance(source, Path) else source
    rows = [row for path in files_of(source) for row in _rows(read_table(path), source.columns)]
    kind = _kind(rows, source)
    golds = _keys(rows, source.key) if kind == "choice" else [_gold(row, kind) for row in rows]
    forms: dict[str, Form] = {}
    for index, (row, gold) in enumerate(zip(rows, golds, strict=True)):
        parent_id = row.id or f"{bank}_{index:04d}"
        if parent_id in forms:
            raise row.error(f"the id {parent_id!r} is used twice")
        forms[parent_id] = Form(
            benchmark=benchmark,
            bank=bank,
            parent_id=parent_id,
            rung=PUBLIC,
            form=PUBLIC,
            kind=kind,
            question=row.question,
            options=row.options if kind == "choice" else (),
            gold=gold,
            solution=row.solution,
            cluster=row.cluster,
        )
    return list(forms.values())


def _rows(table: Table, columns: Columns) -> list[_Row]:
    texts = {role: _texts(table, role, columns) for role in _USUAL if role != "options"}
    options = _options(table, columns)
    rows = []
    for index in range(len(table)):
        question, answer, solution = (texts[r][index] for r in ("question", "answer", "solution"))
        if answer and "####" in answer:
            solution, answer = solution or answer, answer.rpartition("####")[2].strip()
        if not question or not answer:
            raise table.error(index, f"the {'answer' if question else 'question'} is empty")
        choices, labels = _choices(table, index, options[index])
        parent_id, cluster = texts["id"][index], texts["cluster"][index]
        rows.append(
            _Row(table, index, question, answer, choices, labels, solution, parent_id, cluster)
        )
    return rows


def _cells(table: Table, name: str) -> list[Any] | None:
    """A column, or a field inside one; None if there is none of this name."""
    if found := table.find(name.lower()):
        return table.values(found)
    head, *path = name.split(".")
    if not path or not (found := table.find(head.lower())):
        return None
    cells = table.values(found)
    for key in path:
        cells = [c.get(key) if isinstance(c := _unpacked(cell), dict) else None for cell in cells]
    return cells if any(cell is not None for cell in cells) else None


def _named(table: Table, role: str, columns: Columns) -> list[str]:
    """The columns that play `role`: those that the user named, or else the usual one."""
    given = getattr(columns, role)
    if not given:
        return [name for name in _USUAL[role] if _cells(table, name) is not None][:1]
    names = [given] if isinstance(given, str) else given
    for name in names:
        if _cells(table, name) is None:
            raise InputError(f"{table.path}: no column {name!r}; {suggest(name, table.columns)}")
    return list(names)


def _texts(table: Table, role: str, columns: Columns) -> list[str | None]:
    names = _named(table, role, columns)
    if not names and role in ("question", "answer"):
        raise InputError(
            f"{table.path}: no column holds the {role}; name one of {', '.join(table.columns)} "
            f"under the source's `columns: {{{role}: ...}}`"
        )
    parts = [[_text(table, row, c) for row, c in enumerate(_cells(table, n) or ())] for n in names]
    return ["\n\n".join(filter(None, (p[row] for p in parts))) or None for row in range(len(table))]


def _text(table: Table, row: int, cell: Any) -> str:
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    if isinstance(cell, list | dict):
        raise table.error(row, "a cell holds several values where one text is expected")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None or cell != cell else str(cell).strip()


def _unpacked(cell: Any) -> Any:
    """A list or mapping that a flat file holds as JSON, or as Python prints it."""
    if not isinstance(cell, str) or cell.lstrip()[:1] not in ("[", "{"):
        return cell
    # NumPy prints no commas, and Python would silently join the neighbouring strings.
    readers = (json.loads,) if re.search(r"[^,\s]['\"]\s+['\"]", cell) else (json.loads, _literal)
    for read in readers:
        try:
            return read(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def _literal(text: str) -> Any:
    return ast.literal_eval(text.strip())


def _options(table: Table, columns: Columns) -> list[Any]:
    names = _named(table, "options", columns)
    if len(names) == 1:
        return [_unpacked(cell) for cell in _cells(table, names[0]) or ()]
    for prefix in ("option_", "opt", "choice_", "") if not names else ():
        for marks in (LETTERS.lower(), [str(n) for n in range(1, 11)]):
            if not names and all(table.find(prefix + mark) for mark in marks[:2]):
                names = [prefix + mark for mark in marks if table.find(prefix + mark)]
    cells = [_cells(table, name) or [] for name in names]
    rows = [[_text(table, row, column[row]) for column in cells] for row in range(len(table))]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    return rows


def _choices(table: Table, row: int, cell: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A row's options, and the labels that the file gives them."""
    labels: Any = ()
    if isinstance(cell, dict):
        cell, labels = (
            (cell["text"], cell.get("label"))
            if "text" in cell
            else (
                list(cell.values()),
                list(cell),
            )
        )
    elif isinstance(cell, list) and cell and all(isinstance(c, dict) for c in cell):
        cell, labels = [c.get("text") for c in cell], [c.get("label") for c in cell]
    if cell is None or cell == "":
        return (), ()
    if not isinstance(cell, list):
        raise table.error(row, 'the options are no list; write them as ["first", "second"]')
    options = tuple(_text(table, row, option) for option in cell)
    if "" in options:
        raise table.error(row, f"option {options.index('') + 1} is empty")
    if not isinstance(labels, list) or len(labels) != len(options):
        return options, ()
    return options, tuple(_text(table, row, label) for label in labels)


def _kind(rows: Sequence[_Row], source: Source) -> Kind:
    if source.kind:
        return source.kind
    if any(row.options for row in rows):
        return "choice"
    if all(row.answer in list(LETTERS) for row in rows):
        raise rows[0].error(
            "the answers are letters, but no options were found; name their columns under the "
            "source's `columns: {options: ...}`, or set `kind: text`"
        )
    numbers = sum(bool(_NUMBER.fullmatch(row.answer)) for row in rows)
    return "number" if numbers >= _MOSTLY * len(rows) else "text"


def _gold(row: _Row, kind: Kind) -> str:
    if kind != "number":
        return row.answer
    if number := _NUMBER.fullmatch(row.answer):
        return number[1] + number[2].replace(",", "")
    raise row.error(
        f"the answer {row.answer!r} is not a plain number such as 1234.5; correct it, or set the "
        "source's `kind` to symbolic or text"
    )


def _keys(rows: Sequence[_Row], style: KeyStyle | None) -> list[str]:
    """Each row's right letter. One reading of the answer column must fit the whole benchmark."""
    for row in rows:
        if not 2 <= len(row.options) <= len(LETTERS):
            raise row.error(f"a choice takes 2 to 10 options, and this has {len(row.options)}")
    readings = {
        s: [_key(row, s) for row in rows] for s in ([style] if style else get_args(KeyStyle))
    }
    fitting = {s: [k for k in keys if k] for s, keys in readings.items() if None not in keys}
    if not fitting:
        best = min(readings, key=lambda s: readings[s].count(None))
        row = rows[readings[best].index(None)]
        raise row.error(f"the answer {row.answer!r} names none of the options (read as {best})")
    if "label" in fitting or "letter" in fitting:
        return fitting.get("label") or fitting["letter"]
    # MMLU's layout counts from zero, even in a subset whose answer is never the first option.
    if "index0" in fitting and "text" not in fitting and rows[0].table.find("subject"):
        return fitting["index0"]
    if len({tuple(keys) for keys in fitting.values()}) > 1:
        raise InputError(
            f"{rows[0].table.path}: the answers can be read in several ways; set the source's "
            f"`key` to one of: {', '.join(fitting)}"
        )
    return next(iter(fitting.values()))


def _key(row: _Row, style: KeyStyle) -> str | None:
    count = len(row.options)
    names = {
        "label": row.labels,
        "letter": tuple(LETTERS[:count]),
        "text": row.options,
        "index0": tuple(map(str, range(count))),
        "index1": tuple(map(str, range(1, count + 1))),
    }[style]
    answer = row.answer.strip("().").upper() if style == "letter" else row.answer
    answer = answer.removesuffix(".0") if style.startswith("index") else answer
    return LETTERS[names.index(answer)] if answer in names else None
