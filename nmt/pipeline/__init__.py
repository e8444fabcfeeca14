"""Takes text to its translation through named stages. stages.py gives their order."""
