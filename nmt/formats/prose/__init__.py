"""Running text with markup: Markdown, HTML, Word and subtitles."""
