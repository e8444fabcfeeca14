"""Count-based language models. Read plain.py first: the rest is the same, in sorted arrays."""
