"""`senolab cad`."""

import typer

app = typer.Typer(help="Rank mammography candidates and score them by FROC.", no_args_is_help=True)
