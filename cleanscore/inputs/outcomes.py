"""Outcomes that were obtained anywhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa

from cleanscore.errors import suggest
from cleanscore.forms.form import PUBLIC, WORDING, Bank
from cleanscore.grading.outcome import OUTCOMES, Status
from cleanscore.inputs.banks import form_names
from cleanscore.inputs.table import Table, read_table


def read_outcomes(paths: Sequence[Path]) -> pa.Table:
    """Read files with one row per model and form into one table of `OUTCOMES`."""
    seen: set[tuple[str, ...]] = set()
    return pa.concat_tables(_outcomes(read_table(path), seen) for path in paths)


def _outcomes(table: Table, seen: set[tuple[str, ...]]) -> pa.Table:
    table.require("correct")
    forms = form_names(table)
    columns: dict[str, list[Any]] = {
        **{name: table.texts(name) for name in ("model", "benchmark", "bank", "parent_id")},
        "rung": [
            PUBLIC if form == PUBLIC else rung or WORDING
            for form, rung in zip(forms, table.optional_texts("rung"), strict=True)
        ],
        "form": forms,
    }
    for row, key in enumerate(zip(*columns.values(), strict=True)):
        model, _, bank, parent_id, _, form = key
        if bank not in get_args(Bank):
            raise table.error(row, f"unknown bank {bank!r}; {suggest(bank, get_args(Bank))}")
        if key in seen:
            raise table.error(row, f"{model} has the form {form!r} of parent {parent_id!r} twice")
        seen.add(key)
    columns |= {name: table.booleans(name) for name in ("correct", "truncated", "label")}
    columns |= {name: table.optional_texts(name) for name in ("status", "grader", "cluster")}
    columns["confidence"] = table.numbers("confidence")
    for row, status in enumerate(columns["status"]):
        if status is not None and status not in get_args(Status):
            raise table.error(
                row, f"unknown status {status!r}; {suggest(status, get_args(Status))}"
            )
        if status == "truncated" or columns["truncated"][row]:
            columns["status"][row], columns["truncated"][row] = "truncated", True
        elif status is None:
            by_correct = {True: "correct", False: "wrong", None: "unresolved"}
            columns["status"][row] = by_correct[columns["correct"][row]]
    absent = [None] * len(table)
    return pa.table({n: columns.get(n, absent) for n in OUTCOMES.schema.names}, OUTCOMES.schema)
