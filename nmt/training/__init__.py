"""One training loop for translation and for the neural language models."""
