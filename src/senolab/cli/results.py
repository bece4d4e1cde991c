"""`senolab agree` and `export`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from senolab.cli.options import Carry, Columns, Json, Seed, Unit, parse_columns
from senolab.cli.output import show, with_written
from senolab.errors import InputError

app = typer.Typer()


@app.command()
def agree(
    first: Annotated[
        Path, typer.Argument(metavar="FIRST", help="A table of cases, or a results folder.")
    ],
    second: Annotated[
        Path | None, typer.Argument(metavar="SECOND", help="The table to compare it with.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="An HTML report to write.")
    ] = None,
    proposed: Annotated[
        bool, typer.Option("--proposed", help="Also count a table's cases that are not signed off.")
    ] = False,
    unit: Unit = None,
    columns: Columns = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure agreement on RCB: of two tables, or of a folder's readers and its model."""
    from senolab.workflows import agree_folder, agree_tables

    if second is not None:
        headers = parse_columns(columns)
        result = agree_tables(
            first, second, report=report, proposed=proposed, unit=unit, columns=headers, seed=seed
        )
        show(as_json, result.summary(), with_written(result, report), failed=bool(result.problems))
        return
    if first.is_file():
        raise InputError(f"{first} is one table. Give a second to compare, or a results folder.")
    if unit or columns or proposed:
        raise InputError(
            "--proposed, --unit and --column are for tables. Leave them out for a folder."
        )
    found = agree_folder(first, report=report, seed=seed)
    show(as_json, found.summary(), with_written(found, report))


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A results folder.")],
    format: Annotated[
        str, typer.Option(metavar="NAME", help="xlsx, redcap, qupath, synoptic, dicom or methods.")
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The file or folder to write.")],
    signed_only: Annotated[
        bool, typer.Option("--signed-only", help="Leave out the cases that are not signed off.")
    ] = False,
    slides: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For dicom, the folder of slides that have moved."),
    ] = None,
    carry: Carry = None,
    with_patient: Annotated[
        bool,
        typer.Option("--with-patient", help="For dicom, copy each slide's patient name and ids."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Write results, as reviewed, for a database, a report, a viewer, an archive or a paper."""
    from senolab.workflows import export_results

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared
    try:
        result = export_results(
            folder,
            out,
            format=format,
            signed_only=signed_only,
            slides=slides,
            carry=carry or (),
            with_patient=with_patient,
        )
    finally:
        signal.signal(signal.SIGTERM, before)
    show(as_json, result.summary(), str(result), failed=bool(result.problems))
