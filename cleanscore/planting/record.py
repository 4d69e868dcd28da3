"""The record: one piece of training text."""

from dataclasses import dataclass

import pyarrow as pa

from cleanscore.store import TableFormat


@dataclass(frozen=True, kw_only=True)
class Record:
    """With a `prompt`, `text` is the reply to it, and only the reply is learnt."""

    prompt: str | None = None
    text: str
    benchmark: str | None = None
    parent_id: str | None = None
    """The parent that leaks through it. Background has none."""


MIXTURE = TableFormat(
    "mixture",
    1,
    pa.schema([(c, pa.string()) for c in ("model", "prompt", "text", "benchmark", "parent_id")]),
)
"""The records on which a model was trained, in order."""
