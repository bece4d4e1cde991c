"""Reading TIFF files, for pictures and slides alike."""
