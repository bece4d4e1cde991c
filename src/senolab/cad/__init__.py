"""Ranking of mammography candidates, scored by FROC."""
