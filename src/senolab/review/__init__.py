"""The page on which a pathologist checks, corrects and signs off cases, and its server."""

from senolab.review.server import serve

__all__ = ["serve"]
