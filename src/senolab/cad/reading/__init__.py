"""Reading candidates from tables and from the KDD Cup's folders."""
