"""Grading replies with parsers."""
