"""Replies kept per request, so that a larger sample or a killed run pays only for what is new."""

import logging
import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa

from cleanscore.engines.contract import REPLY_COLUMNS, Reply
from cleanscore.store import DamagedFileError, Store, TableFormat

logger = logging.getLogger(__name__)

SHARD = TableFormat("reply_shard", 1, pa.schema([("request", pa.string()), *REPLY_COLUMNS]))

_SHARDS_WORTH_MERGING = 16


class SavedReplies:
    """One model's shards, which any number of processes and hosts may read and add to.

    Shards are never changed and have unique names. Where two hold a request, the later one counts.
    """

    def __init__(self, store: Store, identity: str) -> None:
        self._folder = store.root / "replies" / identity
        self._seen: set[Path] = set()
        self._own_shards: list[Path] = []
        self._own_replies: dict[str, Reply] = {}

    def load_new(self) -> dict[str, Reply]:
        """The replies that others have saved since the last call, by request fingerprint."""
        replies = {}
        # Listed until nothing is new, since a shard may be merged into another as we read.
        while unread := sorted(set(self._folder.glob("*.parquet")) - self._seen):
            self._seen.update(unread)
            for path in unread:
                replies.update(_read(path))
        return replies

    def append(self, replies: Mapping[str, Reply]) -> None:
        """Save replies in a new shard. Failed requests are never saved."""
        if kept := {key: r for key, r in replies.items() if r.finish_reason != "failed"}:
            self._own_shards.append(self._write(kept))
            self._own_replies.update(kept)

    def merge(self) -> None:
        """Replace the many small shards that `append` wrote by one."""
        if len(self._own_shards) >= _SHARDS_WORTH_MERGING:
            self._write(self._own_replies)
            for path in self._own_shards:
                path.unlink(missing_ok=True)
            self._own_shards, self._own_replies = [], {}

    def _write(self, replies: Mapping[str, Reply]) -> Path:
        path = self._folder / f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.parquet"
        SHARD.write(path, SHARD.table({"request": key, **asdict(r)} for key, r in replies.items()))
        self._seen.add(path)
        return path


def _read(path: Path) -> dict[str, Reply]:
    try:
        return {row["request"]: Reply.from_row(row) for row in SHARD.read(path).to_pylist()}
    except DamagedFileError as error:
        if path.exists():
            logger.warning("%s; its requests will be asked again", error)
            path.unlink(missing_ok=True)
        return {}
