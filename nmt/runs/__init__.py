"""A training run: a request becomes a finished folder, by read, prepare, fit and conclude.

Start with train_translator.py, which calls those four stages in turn.
"""
