"""Tables, images, model files, the cache and atomic writes."""
