"""One slide after review: the model's map with the pathologist's strokes painted on it."""
