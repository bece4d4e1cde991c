"""Reading and writing users' tables: CSV, TSV, xlsx and data frames."""
