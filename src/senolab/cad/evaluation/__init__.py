"""Judging a detector or a ranker: FROC, diagnosis, mistakes and cross-validation."""
