"""How many of a folder's Markdown, MDX, JSON and Android files keep their structure.

Each is translated, and read before and after by Python-Markdown with pymdown-extensions, the MDX
compiler or aapt2. `make test-slow` says how to get those. A file that they refuse is not counted.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import nmt

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import structures

READERS = {
    ".md": lambda paths: [structures.of_markdown(x.read_text("utf-8-sig")) for x in paths],
    ".mdx": structures.of_mdx,
    ".json": lambda paths: [structures.of_json(json.loads(x.read_bytes())) for x in paths],
    ".xml": lambda paths: list(map(structures.of_android, paths)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the translations")
    options = parser.parse_args()
    translator = nmt.Translator.load(options.model)
    with tempfile.TemporaryDirectory() as scratch:
        for ending, read in READERS.items():
            sources = sorted(options.folder.rglob(f"*{ending}"))
            outputs = [
                Path(options.keep or scratch, x.relative_to(options.folder)) for x in sources
            ]
            for source, output in zip(sources, outputs, strict=True):
                nmt.translate_file(translator, source, output, overwrite=True)
            kept = Counter()
            for source, before, after in zip(sources, read(sources), read(outputs), strict=True):
                if before is not None:
                    kept[before == after] += 1
                if before is not None and before != after:
                    lost, new = (
                        Counter(before) - Counter(after or ()),
                        Counter(after or ()) - Counter(before),
                    )
                    change = f"{[x[:90] for x in lost][:3]} became {[x[:90] for x in new][:3]}"
                    print(f"{source}: {'refused' if after is None else change}")
            print(f"{ending}: {kept[True]} of {kept.total()} keep their structure")


if __name__ == "__main__":
    main()
