"""Approved translations: a model's corpus and its user's corrections, in one SQLite file."""
