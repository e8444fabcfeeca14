"""Turns a segment's text into subword ids, in the letter case that the model knows best.

A model that has read few capitals would garble `DER HUND LÄUFT`. So it is given `Der Hund läuft`,
and the segment notes that its output is to be put in capitals again.
"""

from nmt.text.conventions import Conventions
from nmt.text.known_words import WORD, KnownWords
from nmt.text.segments import Case
from nmt.text.subwords import Subwords
from nmt.text.symbols import SLOTS

# A text of up to this many words may be a label, whose first capital says nothing about its word.
_LABEL_WORDS = 3
# Typographic punctuation, and what a model reads in its place if its corpus never had it.
_PLAIN_PUNCTUATION = dict(
    zip("„“”«»‚‘’–—‑…\u200b", [*'"""""', *"'''", *"---", "...", ""], strict=True),
)


class SourceEncoder:
    """`readable` has every character that can be given to the model, perhaps after replacing it."""

    def __init__(self, subwords: Subwords, known: KnownWords, conventions: Conventions) -> None:
        self._subwords, self._known, self._conventions = subwords, known, conventions
        self._replacements = {
            mark: plain
            for mark, plain in _PLAIN_PUNCTUATION.items()
            if mark not in subwords.alphabet
        }
        self.readable = {*subwords.alphabet, *self._replacements}
        self._readable_with_slots = {*self.readable, *SLOTS, " "}
        # Americans put a comma before a closing quotation mark. A model that has only seen it after
        # one would copy that order.
        self._moves_commas = '",' in subwords.pieces and ',"' not in subwords.pieces

    def encode(self, source: str) -> list[int]:
        if "capitals" not in self._conventions.off:
            source = self._known.in_usual_case(source, self._readable_with_slots)
        if self._conventions.truecased:
            source = self._known.truecased(source)
        if not source.isascii():
            for mark, plain in self._replacements.items():
                source = source.replace(mark, plain)
        return self._subwords.encode(source.replace('," ', '", ') if self._moves_commas else source)

    def encode_with_case(self, source: str) -> tuple[list[int], Case | None]:
        """The ids, and the letter case to restore in the output."""
        ids, known = self.encode(source), self._known
        if "capitals" not in self._conventions.off and known.is_all_capitals(source):
            return ids, "upper"
        if not known.casing.capital.match(source):
            return ids, None
        if self._conventions.truecased:
            return ids, "capital"
        if source.count(" ") >= _LABEL_WORDS:
            return ids, None
        # The model may know a label's first word only without its capital. Fewer subwords tell.
        first = WORD.match(source)
        usual = first and known.usual_form(first[0])
        if first and usual and usual != first[0]:
            ids = min(ids, self.encode(usual + source[first.end() :]), key=len)
        return ids, "capital"
