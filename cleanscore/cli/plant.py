"""Commands for planted leaks."""

import typer

app = typer.Typer()
