"""What all sections of a settings file share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationInfo


class Section(BaseModel):
    """A part of a settings file: immutable, and strict about unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def beside_file(path: Path, info: ValidationInfo) -> Path:
    """`path` made absolute, relative to the settings file that is being read."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    path = beside_file(path, info)
    if not path.is_file():
        raise ValueError(f"no such file: {path}")
    return path


InputFile = Annotated[Path, AfterValidator(_existing_file)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
