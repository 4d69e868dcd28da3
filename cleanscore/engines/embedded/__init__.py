"""The embedded engine: transformers in this process, on the CPU or CUDA. Imports torch."""

from cleanscore.engines.embedded.engine import EmbeddedEngine

__all__ = ["EmbeddedEngine"]
