"""A real server in a process of its own, on the loopback address."""

import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from helpers import NMT

DE_EN = {"source": "de", "target": "en"}
_BOUNDARY = "0f1e2d3c4b5a"
FORM = f"multipart/form-data; boundary={_BOUNDARY}"
# A server whose translating waits, for a text with "Warte" in it, until a file exists. "Panne"
# makes it fail. It tells of both by files.
GATED = """
import os, sys, time
from nmt.cli.main import run
from nmt.inference.engine import Engine
gate, decode = sys.argv.pop(1), Engine.decode
def gated(self, messages, *rest, **more):
    if any("Warte" in x.text for x in messages):
        open(gate + ".reached", "w").close()
        for _ in range(3000):
            if os.path.exists(gate):
                break
            time.sleep(0.02)
    if any("Panne" in x.text for x in messages):
        open(gate + ".failed", "w").close()
        raise ValueError(messages[0].text)
    return decode(self, messages, *rest, **more)
Engine.decode = gated
run()
"""


def wait_for(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


class Server:
    def __init__(self, *arguments, key=None, command=NMT):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        environment = os.environ | {"NMT_API_KEY": key or ""}
        with self._log.open("w") as log:
            words = [*command, "serve", "--port", "0", *map(str, arguments)]
            self.process = subprocess.Popen(words, stdout=log, stderr=log, env=environment)
        for _ in range(1200):
            if ready := re.search(r"Serving on (http://127\.0\.0\.1:(\d+))\n", self.log):
                self.url, self.port = ready[1], int(ready[2])
                return
            assert self.process.poll() is None, self.log
            time.sleep(0.05)
        self.process.kill()
        raise TimeoutError(self.log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    @property
    def log(self):
        return self._log.read_text("utf-8")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def send(self, method, path, body=None, **headers):
        """The response, with its `body` read: as JSON, if it is that."""
        connection = self.connect()
        try:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, named)
            response = connection.getresponse()
            response.body = response.read()
        finally:
            connection.close()
        if response.getheader("content-type") == "application/json":
            response.body = json.loads(response.body)
        return response

    def get(self, path):
        return _body(self.send("GET", path.removeprefix(self.url)), 200)

    def post(self, path, status=200, **values):
        body = json.dumps(values)
        return _body(self.send("POST", path, body, content_type="application/json"), status)

    def translate(self, q, status=200, **more):
        return self.post("/translate", status, q=q, **DE_EN | more)

    def upload(self, name, content, status=200, **more):
        return _body(self.send_file("/translate_file", name, content, more), status)

    def open_document(self, name, content, **more):
        """The last line of the answer."""
        return json.loads(self.send_file("/documents", name, content, more).body.splitlines()[-1])

    def send_file(self, path, name, content, fields, **headers):
        return self.send("POST", path, form(name, content, fields), content_type=FORM, **headers)


def form(name, content, fields):
    start = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
    texts = "".join(f'{start}"{k}"\r\n\r\n{v}\r\n' for k, v in (DE_EN | fields).items())
    head, end = f'{texts}{start}"file"; filename="{name}"\r\n\r\n', f"\r\n--{_BOUNDARY}--\r\n"
    return head.encode() + content + end.encode()


def _body(response, status):
    """A refusal gives its cause."""
    assert response.status == status, response.body
    return response.body if status == 200 else response.body["error"]
