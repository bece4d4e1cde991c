"""One reader for each kind of slide file, and the choice between them."""
