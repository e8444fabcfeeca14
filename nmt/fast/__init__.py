"""What only speeds things up. Each part has a plain reference, and a test holds them equal."""
