"""From a table of outcomes to results: arranges per-parent arrays, and applies the protocol."""

from cleanscore.analysis.audit import analyze_outcomes
from cleanscore.analysis.figures import SurvivingShare
from cleanscore.analysis.result import RESULTS, Result, RungResult, results_in, results_table

__all__ = [
    "RESULTS",
    "Result",
    "RungResult",
    "SurvivingShare",
    "analyze_outcomes",
    "results_in",
    "results_table",
]
