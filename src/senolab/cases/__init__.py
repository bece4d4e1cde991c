"""Manifests, a run's folder, corrections and sign-off."""
