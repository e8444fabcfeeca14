"""BLEU, chrF, significance and perplexity."""
