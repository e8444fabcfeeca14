"""Translating files: their content, folders of them, updates of earlier output, and reviews."""
