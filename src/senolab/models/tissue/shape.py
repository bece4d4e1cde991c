"""The sizes of the networks that are trained now. Both are made of DINOv2-small's blocks."""

from senolab.models.scores import FIELD_UM

BACKBONE = "facebook/dinov2-small"
BLOCKS, WIDTH, HEAD_WIDTH = 8, 384, 256
ATTENTION_HEAD_WIDTH = 64
"""How many attention heads and neurons a block has is for its weights to say: some are pruned."""
EARLY_BLOCK = 3
"""The head reads this block for detail, and the last for meaning."""
NORM_EPSILON = 1e-6
PIXEL_MEAN, PIXEL_SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)

TOKEN_PX = 14
FIELD_TOKENS, MARGIN_TOKENS = 14, 1
WINDOW_TOKENS = FIELD_TOKENS + 2 * MARGIN_TOKENS
OWN_TOKENS = slice(MARGIN_TOKENS, -MARGIN_TOKENS)
FIELD_PX, MARGIN_PX, WINDOW_PX = (
    TOKEN_PX * tokens for tokens in (FIELD_TOKENS, MARGIN_TOKENS, WINDOW_TOKENS)
)
MPP = FIELD_UM / FIELD_PX
PLACE_TOKENS = WINDOW_TOKENS + 2
"""Crops lie anywhere on this grid in training, so that no place means anything of itself."""

SPOTS = 2
"""Epithelium is mapped at this many spots along a token's side, and its kind once a token."""
SPOT_PX = TOKEN_PX // SPOTS
KINDS = ("benign", "in_situ", "invasive")
OUTPUTS = SPOTS**2 + len(KINDS)

JUDGED_BLOCKS = (5, 7, 9, 11)
FEATURES = 3 * WIDTH * len(JUDGED_BLOCKS)
CLOSE_MPP, WIDE_MPP = 1.0, 2.0
"""The judge sees 224 µm for the cells, and 448 µm for the duct."""

SCREEN_WIDTH, SCREEN_HEAD_WIDTH = 16, 48
"""The screen is a small network that says which tokens the large one could mark as epithelium."""
