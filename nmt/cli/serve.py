"""nmt serve"""

import os
from typing import Any

from nmt.cli.display import Display
from nmt.cli.options import Commands


def register(commands: Commands) -> None:
    parser = commands.add("serve", run, "offer models to translators' tools, and as a web page")
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument(
        "--host",
        metavar="ADDRESS",
        help="any but a loopback address needs a key in NMT_API_KEY (default: 127.0.0.1)",
    )
    parser.add_argument("--port", type=int, metavar="N", help="0 takes any (default: 5000)")
    parser.add_argument(
        "--learn", action="store_true", help="store users' corrections in the model's memory"
    )
    parser.add_argument(
        "--glossary", metavar="FILE", help="a table of terms and their translations"
    )
    parser.add_argument(
        "--allow-origin",
        dest="origins",
        action="append",
        metavar="URL",
        help="a site whose pages may use the server; may be repeated",
    )
    parser.shared("threads")


def run(models: list[str], **options: Any) -> None:
    from nmt.server.running import serve

    serve(models, key=os.environ.get("NMT_API_KEY") or None, listener=Display(), **options)
