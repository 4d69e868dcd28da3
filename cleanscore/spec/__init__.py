"""The audit file, as pydantic models."""

from cleanscore.spec.audit import AuditSpec
from cleanscore.spec.benchmark import BenchmarkSpec
from cleanscore.spec.loading import load_spec, parse_spec
from cleanscore.spec.model import ModelSpec
from cleanscore.spec.protocol import Protocol

__all__ = ["AuditSpec", "BenchmarkSpec", "ModelSpec", "Protocol", "load_spec", "parse_spec"]
