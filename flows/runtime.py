"""What every flow does around its graph: find or create the run, and settle how it ended."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from prefect.futures import PrefectFuture
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run
from pydantic import BaseModel

from cleanscore.errors import CleanScoreError, InputError, Waiting
from cleanscore.progress import stopping
from cleanscore.spec import load_spec, parse_spec
from cleanscore.store import Store
from cleanscore.store.runs import Output, Run, manifests

Spec = TypeVar("Spec", bound=BaseModel)


def run_name() -> str:
    """The flow run's name in the UI, until the run is known."""
    return str(flow_run.parameters.get("run_id") or flow_run.name)


@contextmanager
def attempt(
    kind: type[Spec],
    start: Callable[[Spec, Store, bool], Run],
    file: str | None,
    force: Sequence[str] | None,
    fresh: bool,
    store: str | None,
    run_id: str | None,
) -> Iterator[tuple[Run, Spec]]:
    """Yield a run and its settings; afterwards, raise unless every stage finished.

    The flow must wait for its last tasks before it leaves the block.

    A retry of a flow run continues the run that it began. Otherwise `run_id` names one to
    continue, or `start` creates one from the settings in `file`.
    """
    opened = Store.open(store)
    if run_id is None and flow_run.run_count > 1:
        run_id = next((m.id for m in manifests(opened) if flow_run.id in m.flow_run_ids), None)
    if run_id:
        run = Run.find(opened, run_id)
    elif file:
        run = start(load_spec(Path(file), kind), opened, fresh or "auto-scheduled" in flow_run.tags)
    else:
        raise InputError("give a settings file, or the id of a run to continue")
    run = replace(run, force=tuple(force or ()))
    with run.editing() as manifest:
        spec = parse_spec(manifest.settings, kind, origin=run.id, folder=run.folder)
        manifest.state, manifest.stages = "running", {}
        manifest.flow_run_ids.append(str(flow_run.id))
    stopping.clear()
    handler = APILogHandler()
    logging.getLogger("cleanscore").addHandler(handler)
    logging.getLogger("cleanscore").setLevel(logging.INFO)
    try:
        yield run, spec
        _raise_unless_finished(run)
    except BaseException as error:
        stopping.set()
        _settle(run, error)
        raise
    else:
        _settle(run, None)
    finally:
        logging.getLogger("cleanscore").removeHandler(handler)


def survivors(futures: Sequence[PrefectFuture[Output]]) -> list[PrefectFuture[Output]]:
    """Wait for all of `futures`, and return those that completed."""
    for future in futures:
        future.wait()
    return [future for future in futures if future.state.is_completed()]


def _raise_unless_finished(run: Run) -> None:
    stages = run.manifest().stages.values()
    if failed := [stage for stage in stages if stage.state in ("failed", "running")]:
        raise CleanScoreError("; ".join(f"{s.label} failed: {s.message}" for s in failed))
    if waiting := [stage for stage in stages if stage.state == "waiting"]:
        raise Waiting("; ".join(f"{s.label} is waiting: {s.message}" for s in waiting))


def _settle(run: Run, error: BaseException | None) -> None:
    with run.editing() as manifest:
        manifest.state = "waiting" if isinstance(error, Waiting) else "failed" if error else "done"
    run.keep_tables()
