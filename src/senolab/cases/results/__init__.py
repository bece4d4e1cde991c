"""The results folder on disk: its cases, each slide's map, and the number of its format."""
