"""An HTML page, or a part of one."""

import re

from nmt.files import Input
from nmt.formats.base import Choices
from nmt.formats.html_tree import Tree, write_text
from nmt.formats.prose import Node, passages
from nmt.formats.splicing import SplicedDocument

_DECLARED = re.compile(rb"""(?i)<(?:meta[^<>]*charset|\?xml[^<>]*encoding)=["']?([\w.-]+)""")


class HtmlDocument(SplicedDocument):
    def __init__(self, file: Input, choices: Choices) -> None:
        if declared := _DECLARED.search(file.head()):
            # On the web, these labels all mean Windows-1252.
            label = re.sub(rb"(?i)^(iso-8859-1|latin1|us-ascii)$", b"cp1252", declared[1])
            file = file.declaring(label)
        super().__init__(file, choices)
        tree = Tree(self, Node("block", 0, len(self.source)))
        if (at := tree.read(self.source, 0)) is not None:
            raise self.refuse(at, "this tag or comment never ends. Mend it, or write < as &lt;.")
        self.passages = list(passages(tree.finish(), write_text))
