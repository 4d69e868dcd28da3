"""Commands that check and review forms."""

import typer

app = typer.Typer()
