"""The check stage: finds the faults that can be seen in an output without knowing the right one.

Of the outputs `The dog dog runs.` and `The dog runs.`, the first stutters, so the second is
accepted. A segment whose outputs all have a fault goes on to repair.py.
"""

from dataclasses import dataclass
from enum import Enum, auto

import regex

from nmt.corpus.lexicon import Lexicon
from nmt.pipeline.decoding import Output, Outputs
from nmt.text.conventions import Conventions
from nmt.text.format_strings import Syntax
from nmt.text.protected_spans import find_syntax
from nmt.text.repetition import without_stutter
from nmt.text.segments import Segment
from nmt.text.subwords import Subwords
from nmt.text.symbols import MARK_SLOTS, SLOTS, WORD_SLOTS

_LETTER = regex.compile(r"\p{L}")
_CONTENT = regex.compile(r"[\p{L}\p{N}]")
_MAY_HOLD_SYNTAX = regex.compile("[%{<]")
_INNER_STOP = regex.compile(r"\w\w[.!?] +\w")
# An output with less than this share of the usual length has left something out.
_LEAST_SHARE, _LEAST_SHARE_OF_SENTENCES, _FEWEST_TOKENS = 0.4, 0.7, 8
# The lexicon's probabilities above which a target token is a sure, or a likely, translation.
_SURE, _LIKELY = 0.4, 0.1


class Fault(Enum):
    MARKUP = auto()  # A pair of tags has lost its content.
    DROPPED = auto()  # Much of the source, or all, has no translation.
    SURPLUS = auto()  # A stutter, or a placeholder that the source doesn't have.


@dataclass(frozen=True)
class Checker:
    subwords: Subwords
    conventions: Conventions
    lexicon: Lexicon
    length_ratio: float

    def check(self, outputs: Outputs, as_is: bool) -> tuple[Outputs, Outputs]:
        """The segments with a faultless output, which now comes first, and those with none."""
        accepted, failed = {}, {}
        for segment, candidates in outputs.items():
            for index, output in enumerate(candidates):
                if self.fault(segment, output, as_is) is None:
                    rest = candidates[index + 1 :]
                    others = [x for x in rest if not self.breaks_markup(segment, x.text)]
                    accepted[segment] = [output, *others]
                    break
            else:
                failed[segment] = candidates
        return accepted, failed

    def fault(self, segment: Segment, output: Output, as_is: bool) -> Fault | None:
        """With `as_is`, only broken markup and an empty output are faults."""
        text = output.text
        if self.breaks_markup(segment, text):
            return Fault.MARKUP
        if as_is:
            return None if text.strip(" " + SLOTS) else Fault.DROPPED
        if not _CONTENT.search(text) or self._is_too_short(segment, output.tokens):
            return Fault.DROPPED
        return Fault.SURPLUS if self.without_surplus(segment, text) != text else None

    def without_surplus(self, segment: Segment, text: str) -> str:
        """Remove stutter and invented placeholders. If nothing is left, return the source."""
        if _MAY_HOLD_SYNTAX.search(text):
            for span in reversed(find_syntax(text, Syntax())):
                if span.text[0] in "%{<" and span.text not in segment.source:
                    slots = [x for x in span.text if x in segment.slots]
                    text = " ".join(
                        [*text[: span.start].split(), *slots, *text[span.end :].split()]
                    )
        text = without_stutter(segment.source, text, self.conventions)
        return text if _CONTENT.search(text) else segment.source

    def _is_too_short(self, segment: Segment, tokens: int) -> bool:
        share = tokens / (self.length_ratio * len(segment.ids))
        if len(segment.ids) < _FEWEST_TOKENS or share >= _LEAST_SHARE_OF_SENTENCES:
            return False
        # The splitter takes a stop before a small letter for an abbreviation's, and may be wrong.
        return share < _LEAST_SHARE or _INNER_STOP.search(segment.source) is not None

    def breaks_markup(self, segment: Segment, text: str) -> bool:
        """Does a pair of tags fail to hold the translation of what it held in the source?"""
        if not segment.slots or not (pairs := segment.tag_pairs):
            return False
        before, after = ([x for x in side if x in MARK_SLOTS] for side in (segment.source, text))
        if before != after and len(before) > 2 * len(pairs):  # Other marks may pair with outsiders.
            return True
        for opening, closing in pairs:
            if text.index(opening) > text.index(closing):
                return True
            (held, around), (holds, outside) = (
                _split(x, opening, closing) for x in (segment.source, text)
            )
            same_slots = all((x in held) == (x in holds) for x in WORD_SLOTS + MARK_SLOTS)
            if not same_slots or not _LETTER.search(holds):
                return True
            if not self._lexicon_agrees(
                *(self.subwords.encode(x) for x in (held, around, holds, outside))
            ):
                return True
        return False

    def _lexicon_agrees(
        self, held: list[int], around: list[int], holds: list[int], outside: list[int]
    ) -> bool:
        """By the lexicon, is a pair's content translated within it, and nothing else?

        The source's pair `held` some tokens and had others `around` it. The output's pair `holds`
        some, and has others `outside`.
        """
        inner, outer = self._sure_targets(held), self._sure_targets(around)
        likely_inner, likely_outer = self._likely_targets(held), self._likely_targets(around)
        lost = inner and likely_inner.isdisjoint(holds)
        gone_out = (inner & set(outside)) - set(holds) - likely_outer
        come_in = (outer & set(holds)) - set(outside) - likely_inner
        return not (lost or gone_out or come_in)

    def _sure_targets(self, source: list[int]) -> set[int]:
        """The words that these tokens nearly always become."""
        targets = self.lexicon.targets[source, 0][self.lexicon.chances[source, 0] > _SURE].tolist()
        return {x for x in targets if len(_LETTER.findall(self.subwords.pieces[x])) > 2}

    def _likely_targets(self, source: list[int]) -> set[int]:
        targets, chances = self.lexicon.targets[source], self.lexicon.chances[source]
        return {*source, *targets[chances > _LIKELY].tolist()}


def _split(text: str, opening: str, closing: str) -> tuple[str, str]:
    """What is between two slots, and what is around them."""
    before, _, rest = text.partition(opening)
    inside, _, after = rest.partition(closing)
    return inside.strip(), " ".join(f"{before} {after}".split())
