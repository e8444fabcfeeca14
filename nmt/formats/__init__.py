"""File formats, as corpora to train on and as documents to translate.

Each sub-package is a family of formats. `readers.py` picks the reader for a file's ending.
"""
