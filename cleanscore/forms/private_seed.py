"""The secret from which fresh forms are drawn, so that nobody else can produce the same ones."""

import secrets

from pydantic import BaseModel, ValidationError

from cleanscore.errors import CleanScoreError
from cleanscore.store import Store, atomic_write


class _Secret(BaseModel):
    format_version: int = 1
    private_seed: int


def private_seed_of(store: Store) -> int:
    """The store's own seed, drawn on first use."""
    path = store.root / "private_seed.json"
    with store.lock("private-seed"):
        if not path.exists():
            atomic_write(
                path, _Secret(private_seed=secrets.randbits(63)).model_dump_json().encode()
            )
            path.chmod(0o600)
    try:
        return _Secret.model_validate_json(path.read_bytes()).private_seed
    except (OSError, ValidationError):
        raise CleanScoreError(
            f"{path}: cannot be read; restore it, or delete it to get new fresh forms"
        ) from None
