"""Reading pictures and masks as arrays."""
