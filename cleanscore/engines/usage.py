"""What was really sent to endpoints, retries included, written down as it happens."""

import json
import threading
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from cleanscore.errors import CleanScoreError

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Usage:
    """Requests that left for an endpoint, and the tokens that it reported."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Meter:
    """Counts one asker's usage. With a `ledger` folder, the count survives `kill -9`."""

    def __init__(self, model: str, ledger: Path | None = None) -> None:
        self._model = model
        # A file of its own, since appends from several hosts can overwrite each other.
        self._path = ledger / f"{uuid.uuid4().hex}.jsonl" if ledger else None
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    @property
    def usage(self) -> Usage:
        """The count so far."""
        with self._lock:
            return Usage(**self._counts)

    def add(self, **counts: int) -> None:
        """Add to the named fields of `Usage`."""
        with self._lock:
            self._counts.update(counts)
            if self._path is None:
                return
            line = {"format_version": _FORMAT_VERSION, "model": self._model, "add": counts}
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write(json.dumps(line) + "\n")
            except OSError as error:
                raise CleanScoreError(
                    f"{self._path}: cannot be written: {error.strerror}"
                ) from None


def read_usage(ledger: Path) -> dict[str, Usage]:
    """The usage that a ledger folder records, by model name."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted(ledger.glob("*.jsonl")):
        # Whatever follows the last newline is a line that was never finished.
        for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
            try:
                entry = json.loads(line)
                counts[entry["model"]].update(vars(Usage(**entry["add"])))
            except (ValueError, KeyError, TypeError):
                raise CleanScoreError(f"{path}: line {number} is damaged") from None
    return {model: Usage(**count) for model, count in counts.items()}
