"""Parquet files that declare what they are and prove that they are whole."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cleanscore.errors import CleanScoreError
from cleanscore.store.files import atomic_write
from cleanscore.store.fingerprint import fingerprint

_NAME = b"cleanscore.table"
_VERSION = b"cleanscore.format_version"
_DIGEST = b"cleanscore.digest"


class DamagedFileError(CleanScoreError):
    """A stored file is missing, or its content is not what was written."""


@dataclass(frozen=True)
class TableFormat:
    """The name, format version and columns of one kind of stored table."""

    name: str
    version: int
    schema: pa.Schema = field(compare=False)

    @classmethod
    def of_file(cls, path: Path) -> "TableFormat":
        """The format that a stored file declares."""
        try:
            schema = pq.read_schema(path)
            name, version = schema.metadata[_NAME].decode(), int(schema.metadata[_VERSION])
        except (OSError, KeyError, ValueError, TypeError, pa.ArrowException):
            raise DamagedFileError(f"{path}: the file is missing or damaged") from None
        return cls(name, version, schema.remove_metadata())

    def table(self, rows: Iterable[Any]) -> pa.Table:
        """Build a table of this format from mappings or dataclass instances."""
        records = [row if isinstance(row, Mapping) else _fields(row) for row in rows]
        if stray := {key for record in records for key in record} - set(self.schema.names):
            raise TypeError(f"the {self.name} table has no column {sorted(stray)}")
        return pa.Table.from_pylist(records, schema=self.schema)

    def write(self, path: Path, table: pa.Table) -> str:
        """Write `table` atomically, and return the digest of its content."""
        table = table.cast(self.schema)
        digest = _content_digest(table)
        metadata = {_NAME: self.name, _VERSION: str(self.version), _DIGEST: digest}
        buffer = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata(metadata), buffer, compression="zstd")
        atomic_write(path, buffer.getvalue().to_pybytes())
        return digest

    def read(self, path: Path) -> pa.Table:
        """Read and verify a file of this format."""
        try:
            table = pq.ParquetFile(pa.BufferReader(path.read_bytes())).read()
            metadata = table.schema.metadata or {}
            version = int(metadata[_VERSION])
            whole = metadata[_NAME].decode() == self.name and (
                digest_of(table) == _content_digest(table)
            )
        except FileNotFoundError:
            raise DamagedFileError(f"{path}: the file is missing") from None
        except (OSError, KeyError, ValueError, TypeError, pa.ArrowException):
            whole = False
        if not whole:
            raise DamagedFileError(f"{path}: the file is damaged")
        if version > self.version:
            raise CleanScoreError(f"{path}: format version {version} needs a newer CleanScore")
        return table


def digest_of(table: pa.Table) -> str:
    """The content digest of a table that `TableFormat.read` returned."""
    return str(table.schema.metadata[_DIGEST].decode())


def _content_digest(table: pa.Table) -> str:
    # Values rather than bytes, so that the digest does not depend on pyarrow's version.
    return fingerprint({name: fingerprint(table[name].to_pylist()) for name in table.schema.names})


def _fields(row: Any) -> dict[str, Any]:
    return {f.name: getattr(row, f.name) for f in dataclasses.fields(row)}
