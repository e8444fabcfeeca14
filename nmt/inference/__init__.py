"""Using trained models. Importing this needs no torch."""
