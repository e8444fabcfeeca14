"""Finding and sampling output sequences."""
