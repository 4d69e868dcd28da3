"""CleanScore: how much of a benchmark score comes from having seen the test."""

__version__ = "0.1.0"
