"""The named recipes, and those made from them."""

from dataclasses import replace

from senolab.errors import InputError, choose
from senolab.features.encoding import NETWORKS, RESNET_BLOCKS, Encoding, encoder_name
from senolab.models.cascade.method import CASCADE_MPP
from senolab.models.recipe import Recipe
from senolab.models.regression.heads import HEADS

# A block's narrow middle says as much as its output, in a quarter of the features. Stage 1 is
# left out: it tells more of the scanner than of the tissue.
_MIDDLES = tuple(f"{block}.act2" for block in RESNET_BLOCKS[3:13])
_DEFAULT = Encoding("resnet50", _MIDDLES, 0.5, 32, 1, "int8", "depth")
_FAST = Encoding("resnet50", _MIDDLES[:5], 1.0, 16, 1, "int8", "depth")
_PAPER = Encoding("resnet50", NETWORKS["resnet50"].layers, 0.5, None, 8, "fp32", "macenko")
_NO_NETWORK = Encoding("nuclei", (), 0.5, None, 1, "fp32", "depth")
_CASCADE = Encoding("inception-v3", (), CASCADE_MPP, None, 1, "fp32", "depth")

RECIPES = {
    "default": Recipe("default", _DEFAULT, "scanner", 8, True, "auto", tune=True),
    "fast": Recipe("fast", _FAST, "scanner", 8, True, "auto", tune=True),
    "paper": Recipe("paper", _PAPER, "jitter", 1, False, "svr", tune=False),
}


def make_recipe(
    name: str = "default",
    *,
    encoder: str | None = None,
    head: str | None = None,
    views: int | None = None,
    precision: str | None = None,
    tune: bool = False,
) -> Recipe:
    """A named recipe, with any of its parts exchanged.

    `tune` searches the SVR's C and gamma, where the `paper` recipe would keep the paper's.
    """
    recipe = RECIPES[choose(name, RECIPES, "recipe")]
    head = choose(head or recipe.head, ["auto", *HEADS, "cascade", "nuclei"], "head")
    if head == "nuclei":
        return Recipe("nuclei", _NO_NETWORK, "none", 0, False, head, tune=False)
    if head == "cascade":
        return _cascade(encoder, views, precision)
    encoding = recipe.encoding
    if encoder and (encoder := encoder_name(encoder)) != encoding.encoder:
        layers = NETWORKS[encoder].layers if encoder in NETWORKS else ()
        encoding = replace(encoding, encoder=encoder, layers=layers, precision="fp32")
    if views not in (None, 1, 8):
        raise InputError(f"A patch cannot be seen in {views} views. Give 1 or 8.")
    precision = choose(precision or encoding.precision, ("int8", "fp32"), "precision")
    if precision == "int8" and encoding.precision != "int8":
        raise InputError("int8 is for resnet50 in the default and fast recipes. Use fp32 here.")
    encoding = replace(encoding, views=views or encoding.views, precision=precision)
    return replace(recipe, encoding=encoding, head=head, tune=tune or recipe.tune)


def _cascade(encoder: str | None, views: int | None, precision: str | None) -> Recipe:
    is_inception = not encoder or encoder_name(encoder) == _CASCADE.encoder
    if not is_inception or views not in (None, 1) or precision not in (None, "fp32"):
        raise InputError(
            "The cascade is Inception-v3 in fp32, with one view. Leave out --encoder, --views and "
            "--precision."
        )
    return Recipe("cascade", _CASCADE, "scanner", 4, False, "cascade", tune=False)


def as_recipe(recipe: Recipe | str) -> Recipe:
    return make_recipe(recipe) if isinstance(recipe, str) else recipe
