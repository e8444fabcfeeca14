"""File formats, as corpora to train on and as documents to translate."""
