"""`senolab demo`."""

import typer

app = typer.Typer()
