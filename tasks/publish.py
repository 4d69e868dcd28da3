"""What a run shows in the Prefect UI. None of it is worth failing a stage for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

from cleanscore.errors import cause_of

logger = logging.getLogger(__name__)


@contextmanager
def best_effort() -> Iterator[None]:
    """Log, rather than raise, a failure to reach the Prefect server."""
    try:
        yield
    except Exception as error:
        logger.warning("could not update the Prefect UI: %s", cause_of(error))


class ProgressArtifacts:
    """Mirrors a stage's progress in one Prefect artifact."""

    def __init__(self) -> None:
        self._id: UUID | None = None

    def __call__(self, description: str, done: int, total: int) -> None:
        """Create or update the artifact."""
        percent, text = 100 * done / max(total, 1), f"{done} of {total}"
        with best_effort():
            if self._id is None:
                self._id = cast(UUID, create_progress_artifact(percent, description=text))
            else:
                update_progress_artifact(self._id, percent, description=text)
