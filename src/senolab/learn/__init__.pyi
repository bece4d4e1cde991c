from .mrmr import MRMR as MRMR
