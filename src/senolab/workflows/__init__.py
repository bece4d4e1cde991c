"""Whole jobs that compute and then write."""
