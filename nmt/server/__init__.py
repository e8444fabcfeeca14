"""`nmt serve`: LibreTranslate's protocol and a web page, in front of the engines."""
