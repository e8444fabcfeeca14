"""Using trained models. Start with translator.py. Importing this package needs no torch."""
