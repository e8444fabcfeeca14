"""The translation memory: a user's corrections and a model's corpus, each in an SQLite file."""
