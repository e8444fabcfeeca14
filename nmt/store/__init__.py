"""Model folders on disk: what they hold, and how those of older releases are read."""
