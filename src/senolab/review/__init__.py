"""The pathologist's review page and its server."""
