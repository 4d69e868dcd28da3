"""The rules that are fixed before any model is asked."""

from typing import Any, Literal

from pydantic import Field, model_validator

from cleanscore.spec.base import Section


class Protocol(Section):
    """How outcomes become a verdict. A bare string stands for `{name: ...}`."""

    name: Literal["paper"] = "paper"
    alpha: float = Field(default=0.05, gt=0, lt=0.5)
    radius: float = Field(default=0.02, ge=0, le=1)
    primary_rung: str | None = None
    """The rung that gives the verdict."""
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value
