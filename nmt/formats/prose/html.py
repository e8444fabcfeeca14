"""An HTML page or fragment, as a document."""

import re

from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.passages import Node, passages
from nmt.formats.prose.html_tree import Tree, write_text
from nmt.formats.prose.templates import masked
from nmt.formats.splicing import SplicedDocument

_DECLARED = re.compile(rb"""(?i)<(?:meta[^<>]*charset|\?xml[^<>]*encoding)=["']?([\w.-]+)""")


class HtmlDocument(SplicedDocument):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        if declared := _DECLARED.search(file.head()):
            # On the web, these labels all mean Windows-1252.
            label = re.sub(rb"(?i)^(iso-8859-1|latin1|us-ascii)$", b"cp1252", declared[1])
            file = file.with_declared_encoding(label)
        super().__init__(file, options)
        tree = Tree(self, Node("block", 0, len(self.source)))
        if (at := tree.read(masked(self.source), 0)) is not None:
            raise self.refuse(at, "this tag or comment never ends. Close it, or write < as &lt;.")
        self.passages = list(passages(tree.finish(), write_text))
