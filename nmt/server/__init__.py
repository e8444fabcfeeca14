"""LibreTranslate's protocol, and a page, in front of `inference/`."""
