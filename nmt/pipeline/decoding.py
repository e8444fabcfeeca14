"""The decode stage: gives segments' ids to a search, and turns its hypotheses into aligned text."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from nmt.corpus.lexicon import Lexicon
from nmt.corpus.word_alignment import Alignment, align
from nmt.memory.guiding import Guidance
from nmt.pipeline.words import Word, character_offsets, linked_words, token_offsets
from nmt.search.ranking import Ranking
from nmt.search.rules import Constraint, Hypothesis, Search
from nmt.text.brackets import has_brackets
from nmt.text.segments import Piece, Recalled, Segment
from nmt.text.subwords import Subwords

# A very long line is searched a part at a time, which bounds the memory that it takes.
_SEGMENTS_AT_ONCE = 2048


class Output(NamedTuple):
    """What the model wrote for a segment. One that is `faulty` has failed a check.

    It has an `alignment` if its text is to be aligned, or if its source has brackets to check.
    """

    text: str
    hypothesis: Hypothesis
    alignment: Alignment | None
    faulty: bool = False


# Each segment's outputs, best first.
Outputs = dict[Segment, list[Output]]


class Decoded(NamedTuple):
    """The outputs of some segments, and the pieces that replace those that were segmented again.

    A translation with one of the `suspects` in it is to be checked.
    """

    outputs: Outputs
    replacements: dict[Segment, list[Piece]]
    suspects: Set[Segment | Recalled] = frozenset()

    def __or__(self, other: "Decoded") -> "Decoded":
        return Decoded(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


@dataclass(frozen=True)
class Decoder:
    """A search for one direction. `tags` go before each source, and corrections give `guidance`."""

    search: Search
    subwords: Subwords
    lexicon: Lexicon
    ranking: Ranking
    tags: tuple[int, ...] = ()
    guidance: Guidance | None = None

    def decode(
        self,
        segments: Sequence[Segment],
        beam: int,
        nbest: int,
        constraint: Constraint = Constraint(),
        aligned: bool = False,
    ) -> Outputs:
        outputs: Outputs = {}
        for at in range(0, len(segments), _SEGMENTS_AT_ONCE):
            block = segments[at : at + _SEGMENTS_AT_ONCE]
            sources = [[*self.tags, *segment.ids] for segment in block]
            guides = self.guidance.choose(block) if self.guidance else None
            found = self.search(sources, beam, nbest, self.ranking, constraint, guides)
            results = dict(zip(block, found, strict=True))
            alignments = self._alignments(results, aligned)
            for segment, hypotheses in results.items():
                outputs[segment] = [
                    Output(self._text_of(x, segment), x, alignments.get((segment, rank)))
                    for rank, x in enumerate(hypotheses)
                ]
        return outputs

    def _alignments(
        self, results: dict[Segment, list[Hypothesis]], all_aligned: bool
    ) -> dict[tuple[Segment, int], Alignment]:
        wanted = [
            (segment, rank)
            for segment, hypotheses in results.items()
            if all_aligned or segment.location.block.options.aligned or has_brackets(segment.source)
            for rank in range(len(hypotheses))
        ]
        sources, hypotheses = [x.ids for x, _ in wanted], [results[x][rank] for x, rank in wanted]
        return dict(
            zip(wanted, align(sources, hypotheses, self.lexicon, len(self.tags)), strict=True)
        )

    def _text_of(self, hypothesis: Hypothesis, segment: Segment) -> str:
        return _without_stray_codes(self.subwords.decode(hypothesis.tokens), segment)

    def given(self, source: list[int], text: str) -> Output:
        """A text that the model didn't write, as an output for this source."""
        hypothesis = Hypothesis(self.subwords.encode(text), 0.0, 0.0)
        return Output(text, hypothesis, align([source], [hypothesis], self.lexicon, 0)[0])

    def words(
        self, source: list[int], characters: Sequence[int], output: Output, text: str
    ) -> list[Word]:
        """The words of an output's restored `text`. `characters` has the source's offsets."""
        assert output.alignment
        widths, (positions, strengths) = self.subwords.widths, output.alignment
        if not characters or not (own := character_offsets(text)):
            return []
        origins = token_offsets([widths[token] for token in source], characters)
        token_widths = [widths[token] for token in output.hypothesis.tokens]
        tokens = zip(
            token_offsets(token_widths, own), positions, strengths, token_widths, strict=True
        )
        return linked_words(
            text, [(at, origins[i], x) for at, i, x, width in tokens if width and x]
        )


def _without_stray_codes(text: str, segment: Segment) -> str:
    """Byte tokens can spell a slot or an inline code that the search's rules did not allow."""
    if text.isascii() or max(text) < "\ufdd0":
        return text
    kept = []
    for character in text:
        is_code = "\ufdd0" <= character <= "\ufdef" or character >= "\U000f0000"
        if not is_code or (character in segment.slots and character not in kept):
            kept.append(character)
    return "".join(kept)
