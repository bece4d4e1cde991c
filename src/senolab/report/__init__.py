"""Figures, HTML pages and QuPath export."""
