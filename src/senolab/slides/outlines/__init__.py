"""Reading a tumour bed from the outlines that other programs drew."""
