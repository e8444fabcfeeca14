"""Text before and after the model: subwords, sentences, casing and protected spans."""
