"""The check stage: finds the faults that can be seen in an output without knowing the right one.

For `Ein Hund (ein Welpe) läuft.`, the output `A dog (a puppy runs.` has lost a bracket, so the next
hypothesis is tried. A check never edits words. It chooses another hypothesis, or has the search run
again under a constraint, and else leaves the segment to fallback.py.
"""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import regex

from nmt.pipeline.decoding import Decoder, Output, Outputs
from nmt.pipeline.placement import best_run, gains
from nmt.pipeline.words import character_offsets
from nmt.search.rules import Constraint
from nmt.text.brackets import BRACKETS, QUOTES, Enclosure, has_brackets, pair_brackets
from nmt.text.format_strings import Syntax
from nmt.text.protected_spans import find_syntax
from nmt.text.segments import Segment
from nmt.text.symbols import SLOTS
from nmt.tokens import FIRST_SLOT

_CONTENT = regex.compile(r"[\p{L}\p{N}]")
_SYNTAX_STARTS = "%{<"
_MAY_HOLD_SYNTAX = regex.compile(f"[{_SYNTAX_STARTS}]")
_INNER_STOP = regex.compile(r"\w\w[.!?] +\w")
# An output with less than this share of the usual length has left something out.
_LEAST_SHARE, _LEAST_SHARE_OF_SENTENCES, _FEWEST_TOKENS = 0.4, 0.7, 8
# Alignment is not exact, so brackets may hold about one word more or less than it says.
_WORDS_ASTRAY = 1.0
# Characters that a search may be forbidden, in groups that a source has or lacks as a whole.
_BANNABLE = (*_SYNTAX_STARTS, BRACKETS, QUOTES)


class Fault(IntEnum):
    """From the least to the worst."""

    NONE = 0
    MISSING_SLOT = 1
    SHORT = 2  # Much of the source has no translation.
    BRACKETS = 3  # A bracket or a quotation mark is lost or added, or holds other words.
    UNUSABLE = 4  # It has no words, a placeholder of its own, or those of the source out of order.


@dataclass(frozen=True)
class Checker:
    """`length_ratio` is the usual number of target tokens for each source token."""

    decoder: Decoder
    length_ratio: float

    def check(self, outputs: Outputs) -> tuple[Outputs, Outputs]:
        """The segments that have faultless outputs, with just those, and the other segments."""
        accepted, failed = {}, {}
        for segment, candidates in outputs.items():
            if sound := [x for x in candidates if not self.fault(segment, x)]:
                accepted[segment] = sound
            else:
                failed[segment] = candidates
        return accepted, failed

    def fault(self, segment: Segment, output: Output) -> Fault:
        """An output's worst fault. For text that is taken as it is, only slots are checked."""
        text, as_is = output.text, segment.location.block.options.as_is
        if segment.slots and _is_misordered(segment, text):
            return Fault.UNUSABLE
        if as_is:
            if not text.strip(" " + SLOTS):
                return Fault.UNUSABLE
        elif not _CONTENT.search(text) or _invents_syntax(segment.source, text):
            return Fault.UNUSABLE
        elif self._breaks_brackets(segment, output):
            return Fault.BRACKETS
        elif self._is_too_short(segment, len(output.hypothesis.tokens)):
            return Fault.SHORT
        return Fault.NONE if all(map(text.__contains__, segment.slots)) else Fault.MISSING_SLOT

    def constraint(self, segment: Segment) -> Constraint:
        """No brackets or syntax that the source lacks, and its ordered slots in order."""
        ordered = [FIRST_SLOT + SLOTS.index(x) for x, slot in segment.slots.items() if slot.ordered]
        lacking = (x for x in _BANNABLE if not any(map(segment.source.__contains__, x)))
        banned = (token for group in lacking for token in self._tokens_with[group])
        return Constraint(tuple(banned), tuple(ordered) if len(ordered) > 1 else ())

    @cached_property
    def _tokens_with(self) -> dict[str, list[int]]:
        return {group: self.decoder.subwords.ids_with(group) for group in _BANNABLE}

    def _is_too_short(self, segment: Segment, tokens: int) -> bool:
        share = tokens / (self.length_ratio * len(segment.ids))
        if len(segment.ids) < _FEWEST_TOKENS or share >= _LEAST_SHARE_OF_SENTENCES:
            return False
        # The splitter takes a stop before a small letter for an abbreviation's, and may be wrong.
        return share < _LEAST_SHARE or _INNER_STOP.search(segment.source) is not None

    def _breaks_brackets(self, segment: Segment, output: Output) -> bool:
        source, text = segment.source, output.text
        if not has_brackets(source + text):
            return False
        before, after = pair_brackets(source), pair_brackets(text)
        # Translators may well drop the brackets of `file(s)`.
        wanted = [
            x for x in before.pairs if x.shape == '"' or not source[: x.opening][-1:].islower()
        ]
        lost = Counter(x.shape for x in wanted) - Counter(x.shape for x in after.pairs)
        if lost or len(after.lone) != len(before.lone):
            return True
        if not wanted:
            return False
        words = self.decoder.words(segment.ids, character_offsets(source), output, text)

        def holds_content(pair: Enclosure) -> bool:
            values = gains(words, pair.opening, pair.closing)
            most, _, _ = best_run(values, [True] * len(values)) or (0, 0, 0)
            held = (
                sum(x for x, word in zip(values, words, strict=True) if a < word.start < b)
                for a, b, shape in after.pairs
                if shape == pair.shape and (b - a > 1 or pair.closing - pair.opening == 1)
            )
            return any(total >= most - _WORDS_ASTRAY for total in held)

        return not all(map(holds_content, wanted))


def _is_misordered(segment: Segment, text: str) -> bool:
    ordered = [token for token, slot in segment.slots.items() if slot.ordered and token in text]
    return ordered != sorted(ordered, key=text.index)


def _invents_syntax(source: str, text: str) -> bool:
    return _MAY_HOLD_SYNTAX.search(text) is not None and any(
        span.text[0] in _SYNTAX_STARTS and span.text not in source
        for span in find_syntax(text, Syntax())
    )
