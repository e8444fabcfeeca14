"""HTTP/1.1 by httptools, the quicker of uvicorn's parsers, with two gaps closed.

It sets no limit to a request's headers. And it drops the body of a request that offers to upgrade,
as Java's client and `curl --http2` do, so such a request is parsed again without the offer.
"""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MOST_HEADER_BYTES = 1 << 17


class Protocol(HttpToolsProtocol):
    _header_bytes: int | None = None

    def on_message_begin(self) -> None:
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        rest: bytes | None = data
        while rest is not None:
            rest = self._parse(rest)
        if self._header_bytes is not None and not self.transport.is_closing():
            self._header_bytes += len(data)
            if self._header_bytes > _MOST_HEADER_BYTES:
                self.send_400_response("")

    def _parse(self, data: bytes) -> bytes | None:
        """Returns what is still to be parsed, if anything."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            kept = [header for header in self.headers if header[0] != b"upgrade"]
            if len(kept) < len(self.headers):  # Otherwise it is a CONNECT.
                version = self.parser.get_http_version().encode()
                start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
                lines = [start, *map(b": ".join, kept), b"", data[upgrade.args[0] :]]
                self.parser = httptools.HttpRequestParser(self)
                return b"\r\n".join(lines)
            self.send_400_response("")
        except httptools.HttpParserError:
            self.send_400_response("")
        return None

    def send_400_response(self, msg: str) -> None:
        super().send_400_response(
            '{"error": "The request is not HTTP, or its address or headers are too long."}'
        )
