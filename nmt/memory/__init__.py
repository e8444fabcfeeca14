"""The translation memory: a model's corpus and its user's corrections, in one SQLite file."""
