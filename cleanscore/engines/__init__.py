"""Asking models: one request type and one reply type, for audited models, writers and judges."""

from cleanscore.engines.asker import Asker
from cleanscore.engines.contract import Engine, Reply, Request
from cleanscore.engines.resolution import Model, resolve_model

__all__ = ["Asker", "Engine", "Model", "Reply", "Request", "resolve_model"]
