"""The server on the loopback address, beside the library. It takes a German to English model.

The clients run in this process, so they share the cores with the server.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from measure import NMT, multi30k, timed, write_lines

import nmt

CLIENTS = 32
DE_EN = {"source": "de", "target": "en"}


@contextmanager
def serving(folder):
    command = [*NMT, "serve", str(folder), "--port", "0", "--learn"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = next(line for line in process.stderr if line.startswith("Serving"))
            yield process, int(ready.rpartition(":")[2])
        finally:
            process.kill()


def copied(model, scratch):
    """The model with its corpus, to be changed."""
    for ending in ("", ".corpus"):
        if (folder := Path(f"{Path(model)}{ending}")).exists():
            shutil.copytree(folder, Path(scratch, f"model{ending}"))
    return Path(scratch, "model")


class Client:
    """One connection that is kept open."""

    def __init__(self, port):
        self.port = port

    async def __aenter__(self):
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_):
        self.writer.close()

    async def post(self, path, body, kind="application/json"):
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
        self.writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        headers = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(re.search(rb"length: (\d+)", headers)[1]))
        if not headers.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(answer)
        return json.loads(answer)

    async def translate(self, text):
        answer = await self.post("/translate", json.dumps({"q": text, **DE_EN}).encode())
        return answer["translatedText"]


async def milliseconds(call):
    started = time.perf_counter()
    result = call()
    if asyncio.iscoroutine(result):
        await result
    return 1000 * (time.perf_counter() - started)


async def latency(port, model, sources):
    """Each sentence goes to the library and then to the server, so both meet the same machine."""
    async with Client(port) as client:
        rows = [
            [await milliseconds(lambda x=x, to=to: to.translate(x)) for to in (model, client)]
            for x in sources
        ]
    library, server = map(statistics.median, zip(*rows, strict=True))
    print(f"One sentence, median: {server:.2f} ms, and {library:.2f} ms by the library")


async def beside_a_document(port, sources):
    parts = [f'name="{name}"\r\n\r\n{value}' for name, value in DE_EN.items()]
    paragraphs = (f"*{number}* {line}" for number, line in enumerate(sources * 10))
    parts.append('name="file"; filename="x.md"\r\n\r\n' + "\n\n".join(paragraphs))
    body = "".join(f"--b\r\nContent-Disposition: form-data; {x}\r\n" for x in parts) + "--b--\r\n"
    async with Client(port) as uploader, Client(port) as client:
        upload = uploader.post("/translate_file", body.encode(), "multipart/form-data; boundary=b")
        document, times = asyncio.create_task(milliseconds(lambda: upload)), []
        while not document.done():
            times.append(await milliseconds(lambda: client.translate(random.choice(sources))))
            await asyncio.sleep(0.02)
    print(
        f"While a Markdown file took {document.result() / 1000:.0f} s: median "
        f"{statistics.median(times):.1f} ms, longest {max(times):.0f} ms"
    )


async def crowd(port, sources, expected, count):
    """Gives the requests a second. Each answer is checked."""
    numbers = iter(range(count))

    async def one():
        async with Client(port) as client:
            for row in (number % len(sources) for number in numbers):
                if (answer := await client.translate(sources[row])) != expected[row]:
                    raise RuntimeError(f"{sources[row]} gave {answer}")

    started = time.perf_counter()
    await asyncio.gather(*(one() for _ in range(CLIENTS)))
    return count / (time.perf_counter() - started)


def megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024


async def correct_until_killed(process, port, label, acknowledged):
    async def one(number):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            async with Client(port) as client:
                for serial in range(100_000):
                    pair = {"q": f"Satz {label} {number} {serial}", "s": f"{random.random()}"}
                    await client.post("/suggest", json.dumps(pair | DE_EN).encode())
                    acknowledged[pair["q"]] = pair["s"]

    asyncio.get_running_loop().call_later(random.uniform(0.3, 1), process.kill)
    await asyncio.gather(*map(one, range(4)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=20)
    given = parser.parse_args()
    sources = multi30k("val")[0]
    with tempfile.TemporaryDirectory() as scratch:
        folder = copied(given.model, scratch)
        model = nmt.Translator.load(folder)
        expected, file = model.translate(sources), write_lines(Path(scratch, "x.de"), sources * 5)
        with serving(folder) as (process, port):
            asyncio.run(latency(port, model, sources))
            seconds, _ = timed(lambda: nmt.translate_file(model, file, Path(scratch, "x.en")))
            rate = max(asyncio.run(crowd(port, sources, expected, 5 * len(sources))) for _ in "123")
            alone = 5 * len(sources) / seconds
            print(
                f"{CLIENTS} clients: {rate:,.0f}/s, {rate / alone:.0%} of a file's {alone:,.0f}/s"
            )
            sizes = []
            for _ in range(5):
                asyncio.run(crowd(port, sources, expected, given.requests // 5))
                sizes.append(megabytes(process))
            print(
                f"{given.requests:,} requests, all answered rightly. MB after each fifth: {sizes}"
            )
            asyncio.run(beside_a_document(port, sources))
        acknowledged = {}
        for kill in range(given.kills):
            with serving(folder) as (process, port):
                asyncio.run(correct_until_killed(process, port, kill, acknowledged))
        found = zip(model.translate(acknowledged), acknowledged.values(), strict=True)
        lost = sum(output != wanted for output, wanted in found)
        print(f"{given.kills} kills: {lost} of {len(acknowledged):,} acknowledged corrections lost")


if __name__ == "__main__":
    main()
