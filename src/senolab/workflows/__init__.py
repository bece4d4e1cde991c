"""Whole jobs that compute and then write: a slide, a cohort, the export of corrections."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
