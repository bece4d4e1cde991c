"""Shapes on a slide, and its grid of fields."""
