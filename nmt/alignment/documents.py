"""From pairs of files to pairs of sentences, with a word on each file that gives none."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmt.alignment.aligner import Aligner, Alignment, ModelLexicon
from nmt.alignment.links import Link, Region, Sentence
from nmt.alignment.sentences import Prose, has_a_sentence_a_line
from nmt.datatypes import SURE, AlignedPair, Direction
from nmt.errors import DataError
from nmt.events import Listener, Note, ignore
from nmt.formats.readers import format_of
from nmt.formats.translated_files import FilePair
from nmt.text.known_words import KnownWords

# Documents are translations of each other if the links cover this share of the shorter one, or so
# many sure links follow each other.
_COVERED, _LONG_RUN = 0.5, 20
# A few sentences may fit by chance, so they need these log-odds too, and so much more for each.
_LEAST_ODDS, _ODDS_A_SENTENCE, _ENOUGH_ODDS = 3, 1.25, 20
_MOSTLY = 0.9  # The share of untranslated sentences from which a document is called a copy.


class Aligned(NamedTuple):
    """Two files' sentences, and the links between them."""

    source: Prose
    target: Prose
    links: list[Link]

    def pair(self, link: Link) -> AlignedPair:
        source, target = self.source, self.target
        texts = source.text(link.source), target.text(link.target)
        places = source.place(link.source), target.place(link.target)
        return AlignedPair(*texts, link.confidence, *places)


@dataclass(frozen=True)
class AlignOptions:
    """With `as_is` None, a line of plain text is one sentence if most lines of both files are.

    `known` are a model's source words, with which sentences are split as in translating. Unless the
    pairs are `required`, it is no error if there are none.
    """

    direction: Direction = Direction()
    as_is: bool | None = None
    model: ModelLexicon | None = None
    known: KnownWords | None = None
    required: bool = True


def align_files(
    pairs: Sequence[FilePair], options: AlignOptions, listener: Listener = ignore
) -> Iterator[Aligned]:
    """Files that cannot be read, or are no translations, are named and passed over."""
    faults, read, found = list[str](), [], list[Link]()
    for pair in pairs:
        try:
            read.append(_read(pair, options))
        except DataError as error:
            faults.append(str(error))
    sides, regions = (list[Sentence](), list[Sentence]()), []
    for source, target in read:
        starts = list(map(len, sides))
        sides[0].extend(source.sentences)
        sides[1].extend(target.sentences)
        regions.append(Region(*map(range, starts, map(len, sides))))
    alignments = Aligner(sides, regions, options.model).align(listener) if read else iter(())
    untranslated = 0
    for (source, target), region, alignment in zip(read, regions, alignments, strict=True):
        if cause := _cause_to_refuse(alignment, region):
            faults.append(f"{source.file} and {target.file} {cause}")
            continue
        found += alignment.links
        untranslated += len(alignment.untranslated)
        yield Aligned(source, target, [_within(link, region) for link in alignment.links])
    is_refused = options.required and not found
    for fault in faults[is_refused:]:
        listener(Note(fault, warning=True))
    if is_refused:
        raise DataError(faults[0])
    sure = sum(link.confidence >= SURE for link in found)
    linked = sum(len(x.source) for x in found), sum(len(x.target) for x in found)
    text = (
        f"Aligned {len(found):,} pairs, of which {sure:,} are sure. They have {linked[0]:,} of the "
        f"source's {len(sides[0]):,} sentences and {linked[1]:,} of the target's {len(sides[1]):,}."
    )
    listener(Note(text))
    if untranslated:
        listener(Note(f"Passed over, since both sides have the same text: {untranslated:,}."))


def _read(pair: FilePair, options: AlignOptions) -> tuple[Prose, Prose]:
    sides, as_is = list(zip(pair, options.direction, strict=True)), options.as_is
    if as_is is None:
        as_is = all(format_of(x) == "text" and has_a_sentence_a_line(x, y) for x, y in sides)
    source, target = Prose.read(*sides[0], as_is, options.known), Prose.read(*sides[1], as_is)
    for prose in (source, target):
        if not prose.sentences:
            raise DataError(f"{prose.file} is empty: it has no text to align.")
    return source, target


def _cause_to_refuse(alignment: Alignment, region: Region) -> str | None:
    side = int(len(region.source) > len(region.target))
    shorter = len(region[side])
    linked, copied = (
        sum(x.confidence * len(x.target if side else x.source) for x in links)
        for links in (alignment.links, alignment.untranslated)
    )
    if copied and copied >= _MOSTLY * shorter and linked < 1:
        return "have the same text, so nothing in them is translated."
    fits = linked >= _COVERED * (shorter - copied) or _longest_run(alignment.links) >= _LONG_RUN
    needed = min(_ENOUGH_ODDS, _LEAST_ODDS + _ODDS_A_SENTENCE * shorter)
    if linked and fits and alignment.odds >= needed:
        return None
    return (
        f"seem not to be translations of each other. They have {len(region.source):,} and "
        f"{len(region.target):,} sentences, whose lengths, names, numbers and words hardly fit "
        "better than by chance. Check that these are the right files."
    )


def _longest_run(links: Sequence[Link]) -> int:
    """Of sure links, with at most a sentence of each side between one and the next."""
    longest = run = 0
    for before, after in itertools.pairwise(x for x in links if x.confidence >= SURE):
        gaps = after.source.start - before.source.stop, after.target.start - before.target.stop
        run = run + 1 if max(gaps) <= 1 else 0
        longest = max(longest, run)
    return longest


def _within(link: Link, region: Region) -> Link:
    """The link, counted from the start of its documents."""
    source, target = (
        range(rows.start - whole.start, rows.stop - whole.start)
        for rows, whole in ((link.source, region.source), (link.target, region.target))
    )
    return Link(source, target, link.confidence)
