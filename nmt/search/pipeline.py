"""From lines of text to lines of text: cut into segments, search, restore and join."""

from collections.abc import Sequence
from dataclasses import dataclass

from nmt.search.rules import Hypothesis, Search
from nmt.text.languages import join
from nmt.text.segments import Segment, Segmenter
from nmt.text.spans import Glossary

# A very long line is searched a part at a time, which bounds the memory that it takes.
_SEGMENTS_AT_ONCE = 2048


@dataclass(frozen=True)
class Translation:
    """`score` is `log_prob` for each token. Both are 0 for a line that was only copied."""

    text: str
    score: float
    log_prob: float


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    search: Search

    def run(
        self,
        lines: Sequence[str],
        beam: int,
        nbest: int,
        as_is: bool,
        glossary: Glossary | None = None,
    ) -> list[list[Translation]]:
        """For each line, up to `nbest` different translations, best first."""
        cuts = [self.segmenter.cut(line, as_is, glossary) for line in lines]
        sources = [segment.ids for cut in cuts for segment in cut if segment.ids]
        found = (
            hypotheses
            for at in range(0, len(sources), _SEGMENTS_AT_ONCE)
            for hypotheses in self.search(sources[at : at + _SEGMENTS_AT_ONCE], beam, nbest)
        )
        return [self._join(cut, [next(found) if s.ids else [] for s in cut]) for cut in cuts]

    def _join(self, cut: list[Segment], found: list[list[Hypothesis]]) -> list[Translation]:
        """A line's k-th translation is made of each of its segments' k-th."""
        results: dict[str, Translation] = {}
        for rank in range(max(1, *map(len, found))):
            parts, log_prob, tokens = [], 0.0, 0
            for segment, hypotheses in zip(cut, found, strict=True):
                text = ""
                if hypotheses:
                    chosen = hypotheses[min(rank, len(hypotheses) - 1)]
                    text = self.segmenter.subwords.decode(chosen.tokens)
                    log_prob, tokens = log_prob + chosen.log_prob, tokens + len(chosen.tokens) + 1
                parts.append(segment.restore(text))
            text = join(parts)
            results.setdefault(text, Translation(text, log_prob / max(1, tokens), log_prob))
        return sorted(results.values(), key=lambda translation: -translation.score)
