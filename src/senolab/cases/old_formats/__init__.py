"""Reading what earlier releases stored, with one file for each format."""
