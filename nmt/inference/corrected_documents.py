"""Finds the corrections in a document that someone edited: the sure pairs that we didn't write."""

from collections.abc import Iterator, Sequence

from nmt.alignment.documents import Aligned, AlignOptions, align_files
from nmt.alignment.links import Link
from nmt.alignment.sentences import Prose
from nmt.datatypes import SURE, ApprovedPair, Entry, Message
from nmt.events import Listener, Note
from nmt.formats import inline_codes
from nmt.formats.translated_files import FilePair
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.engine import Engine
from nmt.memory import keys
from nmt.text.sentence_splitter import sentences_of

_SHOWN = 70  # So many characters of a sentence name it.


def corrections_in(
    pairs: Sequence[FilePair], engine: Engine, approve_all: bool, listener: Listener
) -> Iterator[Entry]:
    """An entry for each sure pair. Unless all are approved, our own drafts are marked so."""
    options = engine.aligning(AlignOptions())
    for aligned in align_files(pairs, options, listener):
        source, target, links = aligned
        sure = [link for link in links if link.confidence >= SURE]
        approved = [_for_memory(aligned, link) for link in sure]
        drafts = (
            [False] * len(sure) if approve_all else _are_drafts(engine, aligned, sure, approved)
        )
        for link, pair, is_draft in zip(sure, approved, drafts, strict=True):
            texts = source.text(link.source), target.text(link.target)
            place = str(target.file), target.line(link.target.start)
            yield Entry(texts[0], "" if is_draft else texts[1], *place, (pair,), is_draft=is_draft)
        _name_the_rest(source, [link.source for link in sure], "translation", listener)
        _name_the_rest(target, [link.target for link in sure], "source", listener)


def _for_memory(aligned: Aligned, link: Link) -> ApprovedPair:
    """The pair with the source's inline codes on both sides, as far as both have the same."""
    sides = [(aligned.source, link.source), (aligned.target, link.target)]
    plain = ApprovedPair(*(prose.text(rows) for prose, rows in sides))
    passages = [{prose.sentences[row].passage for row in rows} for prose, rows in sides]
    if any(len(x) > 1 for x in passages) or not all(prose.places for prose, _ in sides):
        return plain
    markups = [prose.places[min(x)].markup for (prose, _), x in zip(sides, passages, strict=True)]
    source, target = (" ".join(prose.coded[rows.start : rows.stop]) for prose, rows in sides)
    is_whole = source == aligned.source.passages[min(passages[0])].text
    bare = keys.without_marks(source), keys.without_marks(target)
    for source, target in [(source, target), bare] if is_whole else [bare]:  # noqa: B020
        own = {code: markup for code, markup in markups[0].items() if code in source}
        if (coded := inline_codes.with_codes_of(target, markups[1], source, own)) is not None:
            return ApprovedPair(source, coded)
    return plain


def _are_drafts(
    engine: Engine, aligned: Aligned, links: Sequence[Link], pairs: Sequence[ApprovedPair]
) -> list[bool]:
    """Is each target what we write, or wrote before there were corrections?

    A sentence may come out otherwise within its passage than alone, so both count.
    """
    source, language = aligned.source, engine.direction.target
    numbers = [source.sentences[link.source.start].passage for link in links]
    passages = {x: source.passages[x] for x in numbers} if source.passages else {}
    messages = list({*passages.values(), *(Message(pair.source) for pair in pairs)})
    drafts: dict[Message, set[str]] = {message: set() for message in messages}
    for options in (DecodeOptions(), DecodeOptions(corrections=False)):
        for message, (draft,) in zip(messages, engine.decode(messages, options, True), strict=True):
            drafts[message] |= {
                *map(keys.pattern, [draft.text, *sentences_of(draft.text, language)])
            }
    return [
        keys.pattern(pair.target) in drafts[alone] | drafts[passages.get(number, alone)]
        for pair, number in zip(pairs, numbers, strict=True)
        for alone in [Message(pair.source)]
    ]


def _name_the_rest(prose: Prose, linked: Sequence[range], lacking: str, listener: Listener) -> None:
    taken = {row for rows in linked for row in rows}
    rest = [
        f"\n  {prose.place(range(row, row + 1))}: {sentence.text[:_SHOWN]}"
        for row, sentence in enumerate(prose.sentences)
        if row not in taken
    ]
    if rest:
        text = f"Not learned, since no {lacking} is sure for them: {len(rest):,}.{''.join(rest)}"
        listener(Note(text, warning=True))
