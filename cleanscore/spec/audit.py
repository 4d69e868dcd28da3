"""The audit file's top level."""

from collections import Counter

from pydantic import Field, field_validator

from cleanscore.spec.base import Name, Section
from cleanscore.spec.benchmark import BenchmarkSpec
from cleanscore.spec.model import ModelSpec
from cleanscore.spec.protocol import Protocol


class AuditSpec(Section):
    """Which models are asked which benchmarks, under which protocol."""

    name: Name
    benchmarks: list[BenchmarkSpec] = Field(min_length=1)
    models: list[ModelSpec] = Field(min_length=1)
    protocol: Protocol = Protocol()

    @field_validator("benchmarks", "models")
    @classmethod
    def _names_differ(
        cls, sections: list[BenchmarkSpec | ModelSpec]
    ) -> list[BenchmarkSpec | ModelSpec]:
        name, count = Counter(section.name for section in sections).most_common(1)[0]
        if count > 1:
            raise ValueError(f"the name {name!r} is used {count} times")
        return sections
