"""A benchmark: where its forms come from, and how they are asked."""

from typing import Literal

from pydantic import PositiveInt

from cleanscore.spec.base import InputFile, Name, Section
from cleanscore.spec.templates import QuestionPrompt


class BenchmarkSpec(Section):
    """One benchmark of an audit."""

    name: Name
    forms: InputFile
    controls: InputFile | None = None
    population: PositiveInt | None = None
    """How many questions the whole benchmark has. Unknown counts as infinite."""
    sample: PositiveInt | None = None
    seed: int = 0
    scoring: Literal["auto", "likelihood", "letter"] = "auto"
    prompt: QuestionPrompt | None = None
    max_tokens: PositiveInt = 320
    max_tokens_ceiling: PositiveInt = 4096
    """Cut-off replies are asked again with larger caps, up to this one."""
    planted: str | None = None
    """A planted-leak run that shows how much of a leak these rungs can see."""
