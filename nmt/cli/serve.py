"""nmt serve"""

import os
from typing import Any

from nmt.cli.display import Display
from nmt.cli.parsing import Commands, flag, switch


def register(commands: Commands) -> None:
    parser = commands.add("serve", run, "offer models to translators' tools, and as a web page")
    parser.add_argument("models", nargs="+", metavar="MODEL", help="folders that `train` wrote")
    host = "where to listen; any but a loopback address needs a key in NMT_API_KEY"
    parser.add_argument("--host", **flag(host, "127.0.0.1", "ADDRESS"))
    parser.add_argument("--port", **flag("the port; 0 takes any free one", 5000, "N", type=int))
    parser.add_argument("--learn", **switch("store users' corrections in the model's memory"))
    origin = "a site whose pages may use the server; may be repeated"
    parser.add_argument(
        "--allow-origin", **flag(origin, "none", "URL", dest="origins", action="append")
    )
    parser.shared("glossary", "threads")


def run(models: list[str], **options: Any) -> None:
    from nmt.server.lifecycle import serve

    serve(
        models, key=os.environ.get("NMT_API_KEY", "").strip() or None, listener=Display(), **options
    )
