"""A case's findings, RCB, verdict and sign-off, from its slides and its log."""
