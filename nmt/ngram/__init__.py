"""Count-based language models, held in sorted arrays."""
