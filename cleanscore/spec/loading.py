"""Reading a YAML settings file, with errors that name the file, the place and the cause."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from cleanscore.errors import InputError, suggest

Spec = TypeVar("Spec", bound=BaseModel)


def load_spec(path: Path, kind: type[Spec]) -> Spec:
    """Read and validate a settings file. Paths in it are relative to the file."""
    try:
        settings = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    return parse_spec(settings, kind, origin=str(path), folder=path.resolve().parent)


def parse_spec(settings: object, kind: type[Spec], *, origin: str, folder: Path) -> Spec:
    """Validate settings that are already in memory. `origin` opens any error message."""
    try:
        return kind.model_validate(settings, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    *parents, key = first["loc"] or [""]
    if first["type"] == "extra_forbidden":
        place, cause = parents, f"unknown key {key!r}; {suggest(str(key), _keys(kind, parents))}"
    else:
        place, cause = list(first["loc"]), first["msg"].removeprefix("Value error, ")
    dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    raise InputError(": ".join(filter(None, [origin, dotted.lstrip("."), cause])))


def _keys(kind: type[BaseModel], place: Sequence[str | int]) -> list[str]:
    for part in place:
        if field := kind.model_fields.get(str(part)):
            kind = next(_sections_in(field.annotation), kind)
    return list(kind.model_fields)


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
