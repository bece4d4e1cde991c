"""`senolab patches`."""

import typer

app = typer.Typer(help="Train, judge and use cellularity models on patches.", no_args_is_help=True)
