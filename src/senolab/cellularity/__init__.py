"""Cellularity from H&E patches and slides, and the Residual Cancer Burden."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
