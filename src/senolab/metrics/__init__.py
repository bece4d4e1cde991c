"""Agreement, FROC and their intervals."""
