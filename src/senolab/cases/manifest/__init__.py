"""Which slides make which case: a manifest's table, or a folder and the names in it."""
