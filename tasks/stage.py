"""What every stage does around its own work.

The store decides what is cached. Prefect's own cache is off, because it cannot see that a file
was deleted or damaged.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from time import monotonic
from typing import ParamSpec, cast

import pyarrow as pa
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run
from prefect.states import Completed

from cleanscore.errors import Waiting, cause_of
from cleanscore.progress import watched_by
from cleanscore.store import TableFormat, fingerprint
from cleanscore.store.runs import Output, Run, StageRecord
from cleanscore.tasks.publish import ProgressArtifacts

logger = logging.getLogger(__name__)

Parameters = ParamSpec("Parameters")
Tables = Mapping[TableFormat, pa.Table]


def stage_task(run_name: str) -> Callable[[Callable[Parameters, Output]], Task[..., Output]]:
    """Make a Prefect task of a function whose first parameter is the run.

    `run_name` is a format string over the function's parameters. The task's own parameters are
    left untyped, because it takes a future wherever the function takes an `Output`.
    """

    def decorate(function: Callable[Parameters, Output]) -> Task[..., Output]:
        @wraps(function)
        def recorded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Output:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                _note_failure(cast(Run, args[0]), function.__name__, error)
                raise

        return Task(recorded, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)

    return decorate


def _note_failure(run: Run, stage: str, error: Exception) -> None:
    """Keep the manifest truthful when a task fails outside `Stage.cached`."""
    with run.editing() as manifest:
        mine = [record for record in manifest.stages.values() if record.task_run_id == task_run.id]
        record = mine[0] if mine else StageRecord(stage=stage, task_run_id=task_run.id)
        record.state = "waiting" if isinstance(error, Waiting) else "failed"
        record.message = cause_of(error)
        manifest.stages[record.label] = record


@dataclass(frozen=True)
class Stage:
    """One stage of a run, for one model and benchmark where it has them.

    Raise `version` whenever a change to the code would change the stage's tables.
    """

    run: Run
    name: str
    version: int
    writes: Sequence[TableFormat]
    model: str | None = None
    benchmark: str | None = None

    @property
    def forced(self) -> bool:
        """Whether this attempt was asked to redo the stage."""
        return any(name in self.run.force for name in self._record().names)

    def cached(
        self,
        build: Callable[[], Tables],
        *,
        inputs: Sequence[Output] = (),
        settings: object = None,
        reusable: Callable[[Output], bool] = lambda _: True,
    ) -> Output:
        """Return the tables under the fingerprint of `inputs` and `settings`, built if need be.

        Stored tables that `reusable` refuses, such as those with failed calls, are built again.
        """
        record = self._record()
        digests = [{name: a.digest for name, a in output.items()} for output in inputs]
        key = fingerprint(record.label, self.version, digests, settings)
        started = monotonic()
        try:
            with self.run.store.lock(key):
                if not self.forced and (found := self._find(key)) and reusable(found):
                    record.state, record.artifacts = "cached", found
                else:
                    self._note(record)
                    # If this attempt fails, the next must not find what it was meant to replace.
                    for table_format in self.writes:
                        self.run.store.discard(self.name, key, table_format)
                    with watched_by(ProgressArtifacts()):
                        tables = build()
                    record.artifacts = {
                        f.name: self.run.store.put(self.name, key, f, tables[f])
                        for f in self.writes
                    }
                    record.state = "done"
        except BaseException as error:
            record.state = "waiting" if isinstance(error, Waiting) else "failed"
            record.message = cause_of(error)
            raise
        finally:
            record.seconds = round(monotonic() - started, 3)
            self._note(record)
            logger.info("%-7s %s", record.state, record.label)
        if record.state == "cached":
            # Prefect shows a returned state's name, and hands its data to the tasks downstream.
            return cast(Output, Completed(name="Cached", data=record.artifacts))
        return record.artifacts

    def _record(self) -> StageRecord:
        return StageRecord(
            stage=self.name, model=self.model, benchmark=self.benchmark, task_run_id=task_run.id
        )

    def _find(self, key: str) -> Output | None:
        found = {f.name: a for f in self.writes if (a := self.run.store.find(self.name, key, f))}
        return found if len(found) == len(self.writes) else None

    def _note(self, record: StageRecord) -> None:
        with self.run.editing() as manifest:
            manifest.stages[record.label] = record
