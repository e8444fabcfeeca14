"""Sentence alignment: from documents and their translations to pairs. aligner.py has the method."""
