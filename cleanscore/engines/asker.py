"""The one way to ask a model: saved replies first, and an engine only when one is missing."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from cleanscore.engines.contract import Engine, Reply, Request
from cleanscore.engines.resolution import Model
from cleanscore.engines.saved import SavedReplies
from cleanscore.errors import InputError
from cleanscore.progress import track
from cleanscore.store import Store, fingerprint

logger = logging.getLogger(__name__)

_CAP_GROWTH = 3


class Asker:
    """Asks one model. Use it as a context manager: leaving frees the model's memory.

    With `refresh`, replies saved earlier are ignored and replaced. Local models take turns on a
    machine, so leave one asker before entering the next.
    """

    def __init__(self, model: Model, store: Store, *, epoch: str, refresh: bool = False) -> None:
        self.model = model
        self._store = store
        self._saved = SavedReplies(store, model.identity(epoch))
        self._known = {} if refresh else self._saved.load()
        self._engine: Engine | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine = None
        self._cleanup.close()

    def ask(self, requests: Sequence[Request], *, ceiling: int | None = None) -> list[Reply]:
        """A reply to each request. Cut-off ones are asked again with caps of up to `ceiling`."""
        current = list(requests)
        while True:
            replies = self._ask_once(current)
            cut_off = [
                index
                for index, reply in enumerate(replies)
                if reply.finish_reason == "length" and current[index].max_tokens < (ceiling or 0)
            ]
            if not cut_off:
                return replies
            for index in cut_off:
                cap = min(current[index].max_tokens * _CAP_GROWTH, ceiling or 0)
                current[index] = replace(current[index], max_tokens=cap)

    def _ask_once(self, requests: Sequence[Request]) -> list[Reply]:
        keys = [fingerprint(request) for request in requests]
        missing = {k: r for k, r in zip(keys, requests, strict=True) if k not in self._known}
        if missing:
            engine, missing_keys = self._running_engine(), list(missing)
            with track(f"asking {self.model.spec.name}", len(missing)) as advance:
                for batch in engine.answer(list(missing.values())):
                    replies = {missing_keys[index]: reply for index, reply in batch.items()}
                    self._saved.append(replies)
                    self._known.update(replies)
                    advance(len(replies))
        return [self._known[key] for key in keys]

    def _running_engine(self) -> Engine:
        if self._engine is None:
            self._cleanup.enter_context(self._store.lock("local-model"))
            logger.info("loading %s", self.model.spec.name)
            try:
                from cleanscore.engines.embedded import EmbeddedEngine
            except ImportError as error:
                raise InputError(
                    f"the embedded engine needs {error.name}: install the 'embedded' extra"
                ) from None
            self._engine = EmbeddedEngine(self.model)
        return self._engine
