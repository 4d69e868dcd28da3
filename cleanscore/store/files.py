"""Writing a file so that it is either whole or absent."""

import os
import re
import uuid
from pathlib import Path

from cleanscore.errors import CleanScoreError

TEMPORARY_SUFFIX = ".tmp"


def atomic_write(path: Path, content: bytes) -> None:
    """Write under a temporary name, flush to disk, then rename."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise CleanScoreError(f"{path}: cannot be written: {error.strerror}") from None


def write_if_changed(path: Path, content: bytes) -> None:
    """Write atomically, unless the file has this content already."""
    if not (path.is_file() and path.read_bytes() == content):
        atomic_write(path, content)


def slug(name: str) -> str:
    """`name` in lower-case letters, digits and dashes, as file names and Prefect keys need."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "unnamed"
