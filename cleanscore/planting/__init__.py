"""Planted leaks: training on known parents, to measure what an audit sees."""
