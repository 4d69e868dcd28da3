"""Exchanging forms and replies with lm-evaluation-harness and Inspect."""

from cleanscore.harnesses.exporting import export_forms
from cleanscore.harnesses.importing import import_logs

__all__ = ["export_forms", "import_logs"]
