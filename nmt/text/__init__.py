"""Text as people write it: languages, letter case, protected spans, segments and subwords."""
