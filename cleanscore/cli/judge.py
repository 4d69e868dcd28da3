"""Commands for the judge."""

import typer

app = typer.Typer()
