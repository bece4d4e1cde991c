"""Training a ranker of candidates, scoring with it, and triage."""
