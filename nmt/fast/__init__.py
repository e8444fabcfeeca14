"""What only speeds things up. Each part has a plain twin that a test holds it equal to."""
