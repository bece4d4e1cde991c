"""Rank mammography candidates, score them by FROC, and triage patients."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
