"""Banks of ready forms."""

import re
from pathlib import Path
from typing import cast, get_args

from cleanscore.errors import suggest
from cleanscore.forms.form import LETTERS, PUBLIC, WORDING, Bank, Form, Kind
from cleanscore.inputs.table import Table, read_table

_PUBLIC_NAMES = {PUBLIC, "original_public", "public_like"}
_FRESH_NAME = re.compile(r"fresh(?:_variant)?_(\d+)")
_NUMBER = re.compile(r"-?[\d,]*\.?\d+")


def read_bank(path: Path, *, benchmark: str, bank: Bank) -> list[Form]:
    """Read a bank with one row per form, in which every parent has its public form."""
    table = read_table(path)
    names = form_names(table)
    rungs = table.optional_texts("rung")
    parent_ids = table.texts("parent_id")
    questions = table.texts("question", "prompt")
    golds = table.texts("gold", "answer", "answerkey")
    options = _options(table)
    kinds, solutions, authors, clusters = (
        table.optional_texts(name) for name in ("kind", "solution", "author", "cluster")
    )
    forms = [
        Form(
            benchmark=benchmark,
            bank=bank,
            parent_id=parent_ids[row],
            rung=PUBLIC if names[row] == PUBLIC else rungs[row] or WORDING,
            form=names[row],
            kind=_kind(table, row, kinds[row], golds[row], options[row]),
            question=questions[row],
            options=options[row],
            gold=golds[row],
            solution=solutions[row],
            author=authors[row],
            cluster=clusters[row],
        )
        for row in range(len(table))
    ]
    _check_parents(table, forms)
    return forms


def form_names(table: Table) -> list[str]:
    """The `form` column as `public`, `fresh_1`, ..., accepting the paper's names too."""
    names = []
    for row, name in enumerate(table.texts("form", "form_type")):
        if name in _PUBLIC_NAMES:
            names.append(PUBLIC)
        elif fresh := _FRESH_NAME.fullmatch(name):
            names.append(f"fresh_{fresh[1]}")
        else:
            raise table.error(row, f"unknown form {name!r}; expected public, fresh_1, fresh_2, ...")
    return names


def _options(table: Table) -> list[tuple[str, ...]]:
    if table.find("options"):
        return [tuple(map(str, cell or ())) for cell in table.values("options")]
    columns = [table.optional_texts(f"option_{x}", f"opt{x}") for x in LETTERS.lower()]
    return [tuple(filter(None, cells)) for cells in zip(*columns, strict=True)]


def _kind(table: Table, row: int, kind: str | None, gold: str, options: tuple[str, ...]) -> Kind:
    if options and gold not in list(LETTERS[: len(options)]):
        raise table.error(row, f"the gold answer {gold!r} is not the letter of an option")
    if kind is None:
        return "choice" if options else "number" if _NUMBER.fullmatch(gold) else "text"
    if kind not in get_args(Kind):
        raise table.error(row, f"unknown kind {kind!r}; {suggest(kind, get_args(Kind))}")
    return cast(Kind, kind)


def _check_parents(table: Table, forms: list[Form]) -> None:
    seen = set()
    for row, form in enumerate(forms):
        if (key := (form.parent_id, form.rung, form.form)) in seen:
            raise table.error(row, f"parent {form.parent_id!r} has the form {form.form!r} twice")
        seen.add(key)
    for row, form in enumerate(forms):
        if (form.parent_id, PUBLIC, PUBLIC) not in seen:
            raise table.error(row, f"parent {form.parent_id!r} has no public form")
