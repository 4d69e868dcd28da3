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
