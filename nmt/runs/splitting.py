"""Leaves out what cannot be trained on, and holds out the sets that the user did not name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.sources import finished
from nmt.errors import DataError
from nmt.events import Note
from nmt.formats.base import Entry
from nmt.runs.request import TrainRequest
from nmt.runs.tuning import Earlier, Rehearsal
from nmt.text.directions import Direction, listed

_FEWEST_PAIRS = 10
_MOST_HELD_OUT = 1000
_PAIRS_FOR_A_TEST_SET = 20_000
_CHARACTERS_PER_SUBWORD = 16
_CORRECTIONS = 200


@dataclass(frozen=True)
class Splits:
    """One direction's training corpus, and the sets that it is measured on.

    `monolingual` is text in its target language. One that `is_reverse` has another's pairs, turned.
    """

    direction: Direction
    corpus: ParallelCorpus
    all_valid: list[Entry]
    all_test: list[Entry]
    monolingual: ParallelCorpus | None = None
    is_reverse: bool = False
    earlier: Earlier | None = None
    rehearsal: Rehearsal = Rehearsal()

    @property
    def valid(self) -> list[Entry]:
        return finished(self.all_valid)

    @property
    def test(self) -> list[Entry]:
        return finished(self.all_test)

    @property
    def validates_on_old(self) -> bool:
        """With --init and few new pairs, the validation set is the first model's."""
        return self.earlier is not None and self.valid == self.earlier.valid

    def turned(self) -> "Splits":
        valid, test = ([x.turned() for x in own] for own in (self.all_valid, self.all_test))
        return Splits(self.direction.turned(), self.corpus.turned(), valid, test, is_reverse=True)


def split(
    request: TrainRequest, given: list[Splits], monolingual: Mapping[str | None, ParallelCorpus]
) -> tuple[list[Splits], list[Note]]:
    """Gives all directions of the model, and what the user is to be told of them."""
    notes: list[Note] = []
    several = len(given) > 1 or request.both_ways
    sources, targets = ({own.direction[side] for own in given} for side in (0, 1))
    splits = []
    for own in given:
        said = [_clean(request, own)]
        own = replace(own, earlier=Earlier.of(request, own.direction, own.corpus))
        # Where several languages translate the same sentences, all hold out the same ones.
        splits.append(_hold_out(own, len(targets) < len(sources), said))
        notes += [titled(note, own.direction, len(given) > 1) for note in said]
    if request.both_ways:
        splits = [x for own in splits for x in (own, _reverse(request, own))]
    if several:
        _keep_held_out_secret(splits)
    for language, text in monolingual.items():
        notes.append(_clean_monolingual(request, text, language, splits))
    for index, own in enumerate(splits):
        rehearsal = Rehearsal()
        if own.earlier:
            scored = own.all_valid + own.all_test
            rehearsal = Rehearsal.plan(own.earlier, own.corpus, scored, request.budget.seed)
            notes += [titled(Note(str(rehearsal)), own.direction, several)] * bool(rehearsal.pairs)
        splits[index] = replace(
            own, rehearsal=rehearsal, monolingual=monolingual.get(own.direction.target)
        )
    return splits, notes + _left_behind(request, splits)


def titled(note: Note, direction: Direction, several: bool) -> Note:
    return replace(note, text=f"{direction}: {note.text}") if several else note


def _clean(request: TrainRequest, own: Splits) -> Note:
    corpus = own.corpus
    corpus.filter_by_length(_CHARACTERS_PER_SUBWORD * request.training.max_length)
    if (usable := len(corpus.rows())) < _FEWEST_PAIRS:
        reasons = "".join(f", {count} {reason}" for reason, count in corpus.left_out().items())
        name = f"The corpus of {own.direction}" if request.multilingual else request.train
        raise DataError(
            f"{name} has {usable} usable pairs{reasons}. Training needs at least "
            f"{_FEWEST_PAIRS}, and thousands to be of use."
        )
    first = next(corpus.read(corpus.rows()[:1]))
    sides = own.direction.filled_from(Direction("source", "target"))
    shown = "".join(f"\n  {side}: {text[:200]}" for side, text in zip(sides, first, strict=True))
    return Note(f"Read {len(corpus.statuses):,} pairs. The first is:{shown}")


def _hold_out(own: Splits, by_target: bool, notes: list[Note]) -> Splits:
    corpus, earlier, valid, test = own.corpus, own.earlier, own.all_valid, own.all_test
    usable = len(corpus.rows())

    def hold_out(status: PairStatus, title: str) -> list[Entry]:
        count = min(_MOST_HELD_OUT, max(2, usable // 20))
        (corpus.turned() if by_target else corpus).hold_out(status, count)
        entries = list(corpus.entries(corpus.rows(status)))
        notes.append(Note(f"Held out {len(entries):,} pairs as the {title} set."))
        return entries

    for title, entries in (("validation", own.valid), ("test", own.test)):
        if shared := int(corpus.has_sources(entry.source for entry in entries).sum()):
            text = f"{shared:,} of the {len(entries):,} {title} sources overlap the training data"
            notes.append(Note(f"{text}, which flatters the scores on that set.", warning=True))
    if not valid and not test and usable >= _PAIRS_FOR_A_TEST_SET:
        test = hold_out(PairStatus.TEST, "test")
    if not valid and usable < _CORRECTIONS and earlier and earlier.can_validate:
        valid = earlier.valid
        text = f"All {usable} pairs are trained on, since a score from a handful is unreliable."
        notes.append(Note(f"{text} The validation set is the first model's."))
    elif not valid:
        valid = hold_out(PairStatus.VALID, "validation")
    if not valid:
        raise DataError("All pairs have the same source. Check the order of the columns.")
    return replace(own, all_valid=valid, all_test=test)


def _reverse(request: TrainRequest, forward: Splits) -> Splits:
    own = forward.turned()
    earlier = Earlier.of(request, own.direction, own.corpus)
    on_old = forward.validates_on_old and earlier and earlier.can_validate
    return replace(
        own, earlier=earlier, all_valid=earlier.valid if earlier and on_old else own.all_valid
    )


def _keep_held_out_secret(splits: Sequence[Splits]) -> None:
    """No direction learns to write a held-out reference, or has a held-out source in reverse."""
    secret: dict[str | None, list[str]] = {}
    for own in splits:
        for status in (PairStatus.VALID, PairStatus.TEST):
            pairs = own.corpus.read(own.corpus.rows(status))
            secret.setdefault(own.direction.target, []).extend(target for _, target in pairs)
    for own in splits:
        if texts := secret[own.direction.target]:
            own.corpus.turned().keep_out(texts)
    for own in splits:
        if not len(own.corpus.rows()):
            raise DataError(
                f"Every pair of {own.direction} has a sentence that is held out. Give more pairs, "
                "or name a --valid set."
            )


def _clean_monolingual(
    request: TrainRequest, text: ParallelCorpus, language: str | None, splits: Sequence[Splits]
) -> Note:
    """A model that had seen its references would be flattered by its scores."""
    text.filter_by_length(_CHARACTERS_PER_SUBWORD * request.training.max_length)
    into = [own for own in splits if own.direction.target == language]
    text.keep_out(entry.target for own in into for entry in own.valid + own.test)
    usable, secret = len(text.rows()), len(text.rows(PairStatus.SOURCE_HELD_OUT))
    if not usable:
        raise DataError(
            f"{' '.join(request.monolingual)}: each line in {language or 'the target language'} is "
            "too long, or a reference of the validation or test set. Give other text."
        )
    note = (
        f"Read {usable:,} different lines of {language or 'the target language'} to back-translate"
    )
    return Note(note + f", and left out {secret:,} that are references" * bool(secret) + ".")


def _left_behind(request: TrainRequest, splits: Sequence[Splits]) -> list[Note]:
    kept = [own.earlier.model.direction for own in splits if own.earlier]
    if request.init and not kept:
        return [Note("The languages are new, so the first model's memory is left behind.")]
    if lost := [model.direction for model in request.init if model.direction not in kept]:
        text = f"The new model will not translate {listed(lost)}, as the first one does."
        way_out = "To keep a direction, give pairs for it with --multilingual or --both-ways."
        return [Note(f"{text} {way_out}", warning=True)]
    return []
