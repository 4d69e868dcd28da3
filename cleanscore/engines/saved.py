"""Replies kept per request, so that a larger sample or a killed run pays only for what is new."""

import logging
import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict

import pyarrow as pa

from cleanscore.engines.contract import REPLY_COLUMNS, Reply
from cleanscore.store import DamagedFileError, Store, TableFormat

logger = logging.getLogger(__name__)

SHARD = TableFormat("reply_shard", 1, pa.schema([("request", pa.string()), *REPLY_COLUMNS]))


class SavedReplies:
    """One model's append-only shards. Where two hold the same request, the later one counts."""

    def __init__(self, store: Store, identity: str) -> None:
        self._folder = store.root / "replies" / identity

    def load(self) -> dict[str, Reply]:
        """Every saved reply, by its request's fingerprint."""
        replies = {}
        for path in sorted(self._folder.glob("*.parquet")):
            try:
                rows = SHARD.read(path).to_pylist()
            except DamagedFileError as error:
                logger.warning("%s; its requests will be asked again", error)
                path.unlink(missing_ok=True)
                continue
            replies.update({row["request"]: Reply.from_row(row) for row in rows})
        return replies

    def append(self, replies: Mapping[str, Reply]) -> None:
        """Save replies in a new shard. Failed requests are never saved."""
        rows = [
            {"request": request, **asdict(reply)}
            for request, reply in replies.items()
            if reply.finish_reason != "failed"
        ]
        if rows:
            name = f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.parquet"
            SHARD.write(self._folder / name, SHARD.table(rows))
