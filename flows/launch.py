"""Running a flow from the command line."""

import logging
import time
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId
from prefect.logging.handlers import APILogHandler

from cleanscore.flows.server import connected
from cleanscore.store.runs import Run

_RECORDING_SECONDS = 30


def launch(flow: Flow[..., Any], run: Run, *, force: Sequence[str] = ()) -> None:
    """Run `flow` on a run that exists already. Raises if a stage fails or waits."""
    with connected():
        # Prefect's own lines and tracebacks belong in the UI; the terminal gets ours.
        logging.getLogger("prefect").propagate = False
        logging.getLogger("prefect").addHandler(logging.NullHandler())
        try:
            flow(run_id=run.id, store=str(run.store.root), force=list(force))
        finally:
            _await_recording(run)


def _await_recording(run: Run) -> None:
    """Task runs reach the database a moment late, and a temporary server would lose them."""
    APILogHandler().flush()
    ids = [UUID(s.task_run_id) for s in run.manifest().stages.values() if s.task_run_id]
    wanted = TaskRunFilter(id=TaskRunFilterId(any_=ids))
    deadline = time.monotonic() + _RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while ids and time.monotonic() < deadline:
            recorded = client.read_task_runs(task_run_filter=wanted)
            if sum(bool(t.state and t.state.is_final()) for t in recorded) == len(ids):
                return
            time.sleep(0.2)
