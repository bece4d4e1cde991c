"""Matching a detector's marks to the true lesions."""
