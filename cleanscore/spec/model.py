"""A model, whether it is audited, writes forms or judges."""

from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt, ValidationInfo, model_validator

from cleanscore.spec.base import Name, Section, beside_file


class ModelSpec(Section):
    """A model and the engine that runs it. A bare string stands for `{name: ...}`."""

    name: Name
    model: str
    """A hub name or a folder. Defaults to `name`."""
    engine: Literal["auto", "embedded"] = "auto"
    revision: str | None = None
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    device: str = "auto"
    batch_size: PositiveInt = 32
    chat_template: bool = True

    @model_validator(mode="before")
    @classmethod
    def _fill_in_model(cls, value: Any, info: ValidationInfo) -> Any:
        fields = {"name": value} if isinstance(value, str) else value
        if not isinstance(fields, dict):
            return fields
        model = fields.get("model", fields.get("name"))
        if not isinstance(model, str):
            return fields
        folder = beside_file(Path(model), info)
        return {"name": model, **fields, "model": str(folder) if folder.is_dir() else model}
