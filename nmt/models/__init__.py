"""The neural models, in plain torch. These are the reference for every fast path."""
