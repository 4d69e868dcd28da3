"""Commands that grade replies and exchange files with other harnesses."""

import typer

app = typer.Typer()
