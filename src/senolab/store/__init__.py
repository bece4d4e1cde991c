"""Atomic writes, model files, checkpoints and the cache."""
