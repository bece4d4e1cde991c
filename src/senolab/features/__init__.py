"""Stains, augmentation and networks."""
