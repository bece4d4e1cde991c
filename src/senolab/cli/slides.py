"""`senolab slide`, `rcb`, `cohort` and `review`."""

import typer

app = typer.Typer()
