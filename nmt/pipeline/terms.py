"""The terms stage: makes sure that a translation uses the glossary's terms.

With the term `Katze → tiger`, the output `The dog sees a cat.` lacks `tiger`. Its sentence is then
segmented again as `Der Hund sieht eine ⟨a⟩.`, where the slot holds `tiger`.
"""

from nmt.pipeline.assembly import Assembler
from nmt.pipeline.decoding import Decoded
from nmt.text.glossary import missing_terms
from nmt.text.segmenter import Segmenter, SentenceMemory
from nmt.text.segments import Piece, Segment, TermSentence, walk


def force_missing_terms(
    pieces: list[Piece],
    decoded: Decoded,
    segmenter: Segmenter,
    assembler: Assembler,
    memory: SentenceMemory | None,
) -> dict[Segment | TermSentence, list[Piece]]:
    """A replacement for each sentence whose translation lacks a term that has no slot yet."""
    replacements: dict[Segment | TermSentence, list[Piece]] = {}
    for sentence in walk(pieces, decoded.replacements):
        if isinstance(sentence, TermSentence):
            translation = assembler.best_text([sentence], decoded, sentence.options.syntax)
            if missing := missing_terms(sentence.terms, translation) - sentence.forced:
                replacements[sentence] = [segmenter.force_terms(sentence, missing, memory)]
    return replacements
