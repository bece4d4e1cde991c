"""The review log: the changes that a pathologist can make, who makes them, and their database."""
