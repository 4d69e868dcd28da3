"""The demo's benchmark. Its questions are model-written, for this project."""
