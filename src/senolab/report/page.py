"""The one report frame: self-contained HTML pages, and the figures in them."""

import base64
import html
import io
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from senolab import __version__
from senolab.store.files import PathLike, check_page_name, write_bytes, write_text

BLUE, ORANGE, GREEN, GREY = "#1f5fa8", "#d9730d", "#1b8a6b", "#6b7280"
CELLULARITY_COLOURS = "viridis"

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("senolab.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _css_text(markup: str) -> str:
    """A title for a string in a style sheet, where HTML's escapes mean nothing."""
    return "".join(f"\\{ord(letter):06x}" for letter in html.unescape(str(markup))[:80])


_templates.filters["css_text"] = _css_text


def render_page(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(version=__version__, **values)


def write_page(path: PathLike, template: str, **values: Any) -> None:
    check_page_name(path)
    write_text(path, render_page(template, **values))


def new_figure(width_in: float = 4.6, height_in: float = 4.2) -> Figure:
    """A figure outside pyplot, so that no window opens and threads do not share state."""
    return Figure(figsize=(width_in, height_in), dpi=130, layout="constrained")


def plain(text: str) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return text.replace("$", r"\$")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3}
    )
    return buffer.getvalue()


def write_figure(path: PathLike, figure: Figure) -> None:
    write_bytes(path, _png(figure))


def figure_uri(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(_png(figure)).decode()


def picture_uri(rgb: np.ndarray, longest_px: int = 384) -> str:
    picture, buffer = Image.fromarray(rgb), io.BytesIO()
    picture.thumbnail((longest_px, longest_px))
    picture.save(buffer, format="JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
