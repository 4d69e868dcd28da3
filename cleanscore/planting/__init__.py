"""Planted leaks: training a model on known parents, to measure what an audit sees."""
