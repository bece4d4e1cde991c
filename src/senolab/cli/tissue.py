"""`senolab tissue`."""

from pathlib import Path
from typing import Annotated

import typer

from senolab import cellularity, report, tissue
from senolab.cli.options import (
    Columns,
    Device,
    Json,
    ModelName,
    Seed,
    Weights,
    parse_columns,
    several,
)
from senolab.cli.output import show, with_written
from senolab.cli.patch_options import ModelOut
from senolab.store.files import check_outputs

app = typer.Typer(help="Train and judge the tissue model.", no_args_is_help=True)

Tables = Annotated[list[Path], several("TABLES")]
ClassesTable = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="A table of each mask value's class.")
]


@app.command()
def train(
    tables: Tables,
    out: ModelOut,
    classes: ClassesTable = None,
    start: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model to fine-tune, such as tissue.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", help="2000, or 200 with --start. 0 refits only the judge."),
    ] = None,
    column: Columns = None,
    weights: Weights = None,
    device: Device = "cpu",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train on your own masks and labels. It resumes if stopped.

    TABLES have the columns image, mpp, and label or mask. Any --steps but 0 need the torch extra.
    """
    check_outputs([out], [*tables, classes, start])
    images = tissue.read_tissue(tables, classes, columns=parse_columns(column))
    model = tissue.train(
        images, start=start, steps=steps, seed=seed, weights=weights, device=device
    )
    model.save(out)
    show(as_json, {"model": str(out), **model.trained_on}, f"{model}\nWrote {out}")


@app.command()
def evaluate(
    tables: Tables,
    classes: ClassesTable = None,
    model: ModelName = "tissue",
    page: Annotated[
        Path | None, typer.Option("--report", metavar="FILE.html", help="Write an HTML report.")
    ] = None,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="Leave out images that the model was trained on.")
    ] = False,
    column: Columns = None,
    weights: Weights = None,
    device: Device = "cpu",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Judge a model against masks and labels, source by source.

    TABLES have the columns image, mpp, and label or mask.
    """
    check_outputs([page], [*tables, classes, model])
    loaded = cellularity.load_model(model, weights=weights, device=device)
    images = tissue.read_tissue(tables, classes, columns=parse_columns(column))
    result = tissue.evaluate(images, loaded, unseen=unseen, seed=seed)
    if page:
        report.write_tissue_report(page, result)
    show(as_json, result.summary(), with_written(result, page))
