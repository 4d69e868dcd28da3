"""The demo's bundled benchmarks and settings. A model wrote every question, for this project."""
