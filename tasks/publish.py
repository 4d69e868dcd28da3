"""What a run shows in the Prefect UI. None of it is worth failing a stage for.

The UI renders Markdown as HTML, so text from users and models goes into table artifacts only.
"""

import base64
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.logging.handlers import APILogHandler

from cleanscore.errors import cause_of
from cleanscore.store.files import slug
from cleanscore.store.runs import Run

logger = logging.getLogger(__name__)


@contextmanager
def best_effort() -> Iterator[None]:
    """Log, rather than raise, a failure to reach the Prefect server."""
    try:
        yield
    except Exception as error:
        logger.warning("could not update the Prefect UI: %s", cause_of(error))


@contextmanager
def logs_in_ui() -> Iterator[None]:
    """Send the library's log lines to the UI, under the task or flow that made them."""
    library, handler = logging.getLogger("cleanscore"), APILogHandler()
    level = library.level
    library.addHandler(handler)
    library.setLevel(logging.INFO)
    try:
        yield
    finally:
        library.removeHandler(handler)
        library.setLevel(level)


class ProgressArtifacts:
    """Mirrors a stage's progress in one Prefect artifact."""

    def __init__(self) -> None:
        self._id: UUID | None = None

    def __call__(self, description: str, done: int, total: int) -> None:
        """Create or update the artifact."""
        percent, text = 100 * done / max(total, 1), f"{done} of {total}"
        logger.debug("%s: %s", description, text)
        with best_effort():
            if self._id is None:
                self._id = cast(UUID, create_progress_artifact(percent, description=text))
            else:
                update_progress_artifact(self._id, percent, description=text)


def publish_table(name: str, title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Show `rows` as a table, under a key that gathers all runs of this name."""
    with best_effort():
        table = [dict(row) for row in rows]
        create_table_artifact(table, key=f"{slug(name)}-{slug(title)}", description=title)


def publish_figure(name: str, title: str, image: bytes, media_type: str = "image/svg+xml") -> None:
    """Show an image. It is embedded, because the browser may not see the store."""
    source = f"data:{media_type};base64,{base64.b64encode(image).decode()}"
    with best_effort():
        key = f"{slug(name)}-{slug(title)}"
        create_markdown_artifact(f"![{title}]({source})", key=key, description=title)


def publish_stages(run: Run) -> None:
    """Show each stage's state, what to do about it, and where its files lie."""
    manifest = run.manifest()
    rows = [
        {
            "stage": stage.label,
            "state": stage.state,
            "message": stage.message or "",
            "location": next(
                (str((run.store.root / a.path).parent) for a in stage.artifacts.values()), ""
            ),
        }
        for stage in manifest.stages.values()
    ]
    whole = {"stage": "run", "state": manifest.state, "message": "", "location": str(run.folder)}
    publish_table(manifest.name, "Stages", [whole, *rows])
