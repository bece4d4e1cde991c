"""Options that the `patches` commands share."""

from pathlib import Path
from typing import Annotated

import typer

LabelsFile = Annotated[
    Path,
    typer.Argument(
        metavar="LABELS",
        help="A table of image, cellularity_percent and patient, or BreastPathQ's.",
    ),
]
Images = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="The images' folder, if they are not beside the table."),
]
Patients = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="A table of each slide's or image's patient.")
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="A folder of tumour masks, named as the images."),
]
TumourValues = Annotated[
    list[str] | None,
    typer.Option(help="The masks' value for tumour, as 1 or 255,0,0.", metavar="VALUE"),
]
Points = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Marked nuclei: a table, or a folder of Sedeen files."),
]
Mpp = Annotated[
    float | None,
    typer.Option(metavar="NUMBER", help="The images' µm/px, if their files do not record it."),
]

RecipeName = Annotated[str, typer.Option(metavar="NAME", help="default, fast or paper.")]
EncoderName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="resnet50, vgg16, inception-v3, timm:NAME or hf:NAME."),
]
HeadName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="auto, mlp, ridge, svr, rank-svm, gbdt-huber, gbdt-ranknet, cascade or nuclei.",
    ),
]
EncoderNames = Annotated[
    list[str] | None,
    typer.Option(help="Repeat it, or use commas. Default: the paper's three.", metavar="NAME"),
]
HeadNames = Annotated[
    list[str] | None,
    typer.Option(help="Repeat it, or use commas. Default: the paper's four.", metavar="NAME"),
]
Views = Annotated[int | None, typer.Option(metavar="N", help="1, or 8 turned and mirrored views.")]
Precision = Annotated[str | None, typer.Option(metavar="NAME", help="int8 or fp32.")]
Tune = Annotated[
    bool,
    typer.Option("--tune", help="Search the paper's C and gamma by folds."),
]

By = Annotated[str, typer.Option(metavar="GROUP", help="Hold out by patient or by site.")]
Folds = Annotated[int, typer.Option(metavar="N", help="The number of folds of patients.")]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write an HTML report to this file.")
]
ModelOut = Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")]
