"""The command line: argument parsing and terminal output only.

Each command imports what it needs when it runs, so that `--help` and `analyze` start quickly and
load neither Prefect nor torch.
"""
