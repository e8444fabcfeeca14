"""Review files: every passage of a run, for a person to correct and for `nmt learn` to read."""
