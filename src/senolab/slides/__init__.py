"""Slide reading, tissue, tiling and outlines."""
