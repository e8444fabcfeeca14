"""The first stage of training a translator. Whatever can be refused is refused here."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from nmt.corpus import hub, preparing
from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.sources import CorpusSpec, finished, read_corpus, read_held_out
from nmt.errors import DataError
from nmt.events import Note
from nmt.formats.base import Choices, Entry, Reading
from nmt.inference.evaluation import refuse_overlong
from nmt.output import writing
from nmt.runs.identity import Identity, as_flags, fingerprint
from nmt.runs.request import TrainRequest
from nmt.runs.tuning import Earlier, Rehearsal
from nmt.text import languages
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize

_FEWEST_PAIRS = 10
_MOST_HELD_OUT = 1000
_PAIRS_FOR_A_TEST_SET = 20_000
_CHARACTERS_PER_SUBWORD = 16
_CORRECTIONS = 200


@dataclass(frozen=True)
class Splits:
    """The training corpus, the sets that a model is measured on, and what was found in them."""

    corpus: ParallelCorpus
    valid: list[Entry]
    test: list[Entry]
    source_lang: str | None
    target_lang: str | None
    notes: list[Note]
    identity: Identity
    earlier: Earlier | None
    rehearsal: Rehearsal

    @property
    def validates_on_old(self) -> bool:
        """With --init and few new pairs, the validation set is the first model's."""
        return self.earlier is not None and self.valid == self.earlier.valid


def settings_identity(request: TrainRequest) -> Identity:
    """The part of a run's identity that is known before its data is read."""
    init = request.init
    weights = (init.weights[name].tobytes() for name in sorted(init.weights)) if init else None
    return as_flags(request.budget, request.model, request.training) | {
        "--tokenized": request.tokenized,
        "--no-memory": not request.memory,
        "model given as --init": fingerprint(weights),
    }


@contextmanager
def read_splits(request: TrainRequest) -> Iterator[Splits]:
    """The corpus has a scratch file, which lasts as long as this context."""
    try:
        reading = _training_pairs(request)
        choices = replace(
            request.choices, source_lang=reading.source_lang, target_lang=reading.target_lang
        )
        valid = _named_set(request, request.valid, "valid", choices)
        test = _named_set(request, request.test, "test", choices)
        with writing(request.out):
            corpus = ParallelCorpus(reading.entries, request.out)
    finally:
        hub.forget()
    with closing(corpus):
        yield _split(request, corpus, valid, test, choices)


def _training_pairs(request: TrainRequest) -> Reading:
    """With --init, a corpus that has the model's languages is read in the model's direction."""
    choices, init = request.choices, request.init
    if not init or choices.source_lang or choices.target_lang or choices.columns:
        return read_corpus(request.train, choices, request.encoding)
    own = replace(choices, source_lang=init.source_lang, target_lang=init.target_lang)
    try:
        reading = read_corpus(request.train, choices, request.encoding)
    except DataError:  # Such as a memory of three languages, which doesn't say which two to take.
        return read_corpus(request.train, own, request.encoding)
    crossed = ((reading.source_lang, init.target_lang), (reading.target_lang, init.source_lang))
    alike = [languages.matching(theirs, [ours]) for theirs, ours in crossed if theirs and ours]
    return read_corpus(request.train, own, request.encoding) if alike and all(alike) else reading


def _named_set(
    request: TrainRequest, named: CorpusSpec | None, split: str, choices: Choices
) -> list[Entry]:
    """The set that the user named, or else that of a data set with splits of its own."""
    if named is None:
        names = tuple(name for name in request.train.data_sets if hub.find_split(name, split))
        named = CorpusSpec(names) if names else None
    for name in named.data_sets if named else ():
        if name in request.train.data_sets and not hub.find_split(name, split):
            raise DataError(f"{name} has no {split} split beside its training pairs. Name another.")
    return read_held_out(named, choices, request.encoding, split) if named else []


def _split(
    request: TrainRequest,
    corpus: ParallelCorpus,
    valid: list[Entry],
    test: list[Entry],
    choices: Choices,
) -> Splits:
    """Leave out what cannot be trained on, and hold out the sets that were not named."""
    corpus.filter_by_length(_CHARACTERS_PER_SUBWORD * request.training.max_length)
    usable = len(corpus.rows())
    if usable < _FEWEST_PAIRS:
        reasons = "".join(f", {count} {reason}" for reason, count in corpus.left_out().items())
        raise DataError(
            f"{request.train} has {usable} usable pairs{reasons}. Training needs at least "
            f"{_FEWEST_PAIRS}, and thousands to be of use."
        )
    first = next(corpus.read(corpus.rows()[:1]))
    sides = (choices.source_lang or "source", choices.target_lang or "target")
    shown = "".join(f"\n  {side}: {text[:200]}" for side, text in zip(sides, first, strict=True))
    notes = [Note(f"Read {len(corpus.statuses):,} pairs. The first is:{shown}")]

    earlier = Earlier.of(request, (choices.source_lang, choices.target_lang), corpus)
    if request.init and not earlier:
        notes.append(Note("The languages are new, so the first model's memory is left behind."))
    count = min(_MOST_HELD_OUT, max(2, usable // 20))
    for title, entries in (("validation", finished(valid)), ("test", finished(test))):
        if shared := int(corpus.has_sources(entry.source for entry in entries).sum()):
            text = f"{shared:,} of the {len(entries):,} {title} sources overlap the training data"
            notes.append(Note(f"{text}, which flatters the scores on that set.", warning=True))
    if not valid and not test and usable >= _PAIRS_FOR_A_TEST_SET:
        test = corpus.hold_out(PairStatus.TEST, count)
        notes.append(Note(f"Held out {len(test):,} pairs as the test set."))
    if not valid and usable < _CORRECTIONS and earlier and earlier.can_validate:
        valid = earlier.valid
        text = f"All {usable} pairs are trained on, since a score from a handful is unreliable."
        notes.append(Note(f"{text} The validation set is the first model's."))
    elif not valid:
        valid = corpus.hold_out(PairStatus.VALID, count)
        notes.append(Note(f"Held out {len(valid):,} pairs as the validation set."))
    if not valid:
        raise DataError("All pairs have the same source. Check the order of the columns.")

    rehearsal = Rehearsal()
    if earlier:
        rehearsal = Rehearsal.plan(earlier, corpus, valid + test, request.budget.seed)
    if rehearsal.pairs:
        text = f"Rehearsing {len(rehearsal.pairs):,} pairs from the first model's memory"
        notes.append(
            Note(
                text
                + f", beside {rehearsal.copies} copies of the new ones" * (rehearsal.copies > 1)
                + "."
            )
        )
    found = (
        choices.source_lang,
        choices.target_lang,
        notes,
        _identity(corpus, valid, test, choices),
    )
    return Splits(corpus, finished(valid), finished(test), *found, earlier, rehearsal)


def _identity(
    corpus: ParallelCorpus, valid: list[Entry], test: list[Entry], choices: Choices
) -> Identity:
    valid_pairs, test_pairs = (
        [(normalize(entry.source), normalize(entry.target)) for entry in entries]
        for entries in (valid, test)
    )
    return {
        "--source-lang": choices.source_lang,
        "--target-lang": choices.target_lang,
        "training data": corpus.fingerprint,
        "validation data": fingerprint(valid_pairs),
        "test data": fingerprint(test_pairs or None),
    }


def choose_subwords(request: TrainRequest, splits: Splits, resumed: Subwords | None) -> Subwords:
    """The vocabulary belongs to this stage because the limits on length are counted in subwords."""
    subwords = resumed or (request.init.subwords if request.init else None)
    sample = preparing.sample_of(splits.corpus, request.tokenized)
    if subwords is None:
        subwords = preparing.learn_subwords(
            splits.corpus, sample, request.model.vocabulary, request.tokenized
        )
    most = request.training.max_length
    if not any(max(map(len, subwords.encode_all(pair))) <= most for pair in sample[:10_000]):
        raise DataError(
            f"Every pair is longer than {most} subwords. Put one sentence on each line, "
            "or raise --training.max-length."
        )
    refuse_overlong(splits.valid + splits.test, subwords)
    return subwords
