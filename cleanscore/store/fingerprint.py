"""Hashes of settings and of files."""

import dataclasses
import hashlib
import json
from pathlib import Path

from pydantic import BaseModel

from cleanscore.errors import InputError


def fingerprint(*parts: object) -> str:
    """A stable hash of JSON values, dataclasses and pydantic models."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=_as_json)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """A hash of a file's bytes."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _as_json(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # A path says nothing of its content, so it is refused too: pass its `file_digest`.
    raise TypeError(f"cannot fingerprint a {type(value).__name__}")
