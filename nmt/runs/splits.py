"""Splits each corpus into training, validation and test pairs, and leaves out what is unusable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nmt.corpus.parallel_corpus import PairStatus, ParallelCorpus
from nmt.corpus.sources import finished
from nmt.datatypes import Direction, Entry, Pair
from nmt.errors import DataError
from nmt.events import Note
from nmt.runs.finetune import FirstModel, Rehearsal
from nmt.runs.request import TranslatorRequest
from nmt.text.directions import describe_directions
from nmt.text.spelling import Spelling, is_another_language

_FEWEST_PAIRS = 10
_MOST_HELD_OUT = 1000
# A smaller corpus cannot spare a test set as well as a validation set.
_PAIRS_FOR_A_TEST_SET = 20_000
# There are no subwords yet, so a side counts as overlong from so many characters for each allowed.
_CHARACTERS_PER_SUBWORD = 16
# Fine-tuning on fewer pairs than this holds none out, and validates on the first model's set.
_FEW_PAIRS = 200
_SPELLING_SAMPLE = (2000, 400_000)  # At most so many pairs and characters.


@dataclass(frozen=True)
class DirectionData:
    """One direction's training corpus, and the sets that it is measured on.

    `monolingual` is text in its target language. With --both-ways, each direction is followed by
    one that `is_reverse`, and has the same pairs. `first_model` is this direction of --init.
    """

    direction: Direction
    corpus: ParallelCorpus
    all_valid: list[Entry]
    all_test: list[Entry]
    monolingual: ParallelCorpus | None = None
    is_reverse: bool = False
    first_model: FirstModel | None = None
    rehearsal: Rehearsal = Rehearsal()

    @cached_property
    def valid(self) -> list[Entry]:
        """The validation pairs that have a finished translation."""
        return finished(self.all_valid)

    @cached_property
    def test(self) -> list[Entry]:
        return finished(self.all_test)

    @property
    def validates_on_first_models_set(self) -> bool:
        return self.first_model is not None and self.valid == self.first_model.valid


def make_splits(
    request: TranslatorRequest,
    given: list[DirectionData],
    monolingual: Mapping[str | None, ParallelCorpus],
) -> tuple[list[DirectionData], list[Note]]:
    """The data of every direction that the model will have, and what to tell the user of it."""
    data, notes = [], []
    # Where several languages translate the same sentences, all should hold out the same ones.
    sources, targets = ({part.direction[side] for part in given} for side in (0, 1))
    by_target = len(targets) < len(sources)
    named = [entry[:2] for part in given for entry in part.valid + part.test]
    for part in given:
        part, summary = _cleaned(request, part)
        part, overlap = _without_named_pairs(part, named)
        part = replace(part, first_model=FirstModel.of(request, part.direction, part.corpus))
        part, said = _with_held_out_sets(part, by_target)
        notes += [titled(note, part.direction, given) for note in (*summary, *overlap, *said)]
        data += [part, _reverse_of(request, part)] if request.data.both_ways else [part]
    if len(data) > 1:
        data = _without_held_out_references(data)
    for language, text in monolingual.items():
        text, note = _cleaned_monolingual(request, text, language, data)
        data = [replace(x, monolingual=text) if x.direction.target == language else x for x in data]
        notes.append(note)
    data = [_with_rehearsal(request, part) for part in data]
    notes += [titled(Note(str(x.rehearsal)), x.direction, data) for x in data if x.rehearsal.pairs]
    return data, notes + _notes_on_dropped_directions(request, data)


def titled(note: Note, direction: Direction, data: Sequence[DirectionData]) -> Note:
    """The note, naming its direction if the run has several."""
    return replace(note, text=f"{direction}: {note.text}") if len(data) > 1 else note


def with_corpora(
    data: Sequence[DirectionData], corpora: Sequence[ParallelCorpus]
) -> list[DirectionData]:
    """The data with these corpora. A pair that one direction leaves out, its reverse does too."""
    merged = list(corpora)
    for index, part in enumerate(data):
        if part.is_reverse:
            merged[index - 1] = corpora[index - 1].without_those_of(corpora[index])
            merged[index] = merged[index - 1].reversed()
    return [replace(part, corpus=corpus) for part, corpus in zip(data, merged, strict=True)]


def _cleaned(request: TranslatorRequest, part: DirectionData) -> tuple[DirectionData, list[Note]]:
    """Leave out drifted pairs and those of bad lengths. A note shows the first, to be checked."""
    corpus = part.corpus.without_bad_lengths(_CHARACTERS_PER_SUBWORD * request.training.max_length)
    corpus, drifts = corpus.without_drift() if request.training.check_alignment else (corpus, [])
    if (usable := len(corpus.rows())) < _FEWEST_PAIRS:
        reasons = "".join(f", {count} {reason}" for reason, count in corpus.left_out().items())
        name = f"The corpus of {part.direction}" if request.data.multilingual else request.train
        raise DataError(
            f"{name} has {usable} usable pairs{reasons}. Training needs at least "
            f"{_FEWEST_PAIRS}, and thousands to be of use.{''.join(f' {x}' for x in drifts)}"
        )
    first = next(corpus.pairs(corpus.rows()[:1]))
    sides = part.direction.filled_from(Direction("source", "target"))
    shown = "".join(f"\n  {side}: {text[:200]}" for side, text in zip(sides, first, strict=True))
    notes = [Note(f"Read {len(corpus):,} pairs. The first is:{shown}")]
    if corpus.aligned:
        unsure = len(corpus.rows(PairStatus.UNSURE))
        text = f"Of {corpus.aligned:,} aligned pairs, {unsure:,} are not sure, and are left out."
        notes.append(Note(f"{text} None is approved, since nobody has reviewed them."))
    return replace(part, corpus=corpus), notes + [Note(str(x), warning=True) for x in drifts]


def _without_named_pairs(
    part: DirectionData, named: list[Pair]
) -> tuple[DirectionData, list[Note]]:
    """No direction trains on a pair of a named set, either way round, if enough is left."""
    corpus = part.corpus.without_pairs([*named, *((b, a) for a, b in named)])
    before, after = len(part.corpus.rows()), len(corpus.rows())
    if after == before or after < max(_FEWEST_PAIRS, before / 2):
        return part, []
    text = f"Left out {before - after:,} training pairs that a validation or test set has too."
    return replace(part, corpus=corpus), [Note(text)]


def _with_held_out_sets(part: DirectionData, by_target: bool) -> tuple[DirectionData, list[Note]]:
    """Hold out the sets that the user did not name, and warn of overlap in those that are named."""
    corpus, valid, test, notes = part.corpus, part.all_valid, part.all_test, []
    for title, entries in (("validation", part.valid), ("test", part.test)):
        if shared := int(corpus.has_sources(entry.source for entry in entries).sum()):
            text = f"{shared:,} of the {len(entries):,} {title} sources overlap the training data"
            notes.append(Note(f"{text}, which flatters the scores on that set.", warning=True))
        first = part.first_model
        if seen := first.memory.count_trained_on(x[:2] for x in entries) if first else 0:
            text = f"The model of --init was trained on {seen:,} of the {len(entries):,} {title}"
            notes.append(
                Note(f"{text} pairs, which flatters the scores on that set.", warning=True)
            )
    usable = len(corpus.rows())
    count = min(_MOST_HELD_OUT, max(2, usable // 20))
    if not valid and not test and usable >= _PAIRS_FOR_A_TEST_SET:
        corpus, test = corpus.holding_out(PairStatus.TEST, count, by_target)
        notes.append(Note(f"Held out {len(test):,} pairs as the test set."))
    if not valid and usable < _FEW_PAIRS and part.first_model and part.first_model.can_validate:
        valid = part.first_model.valid
        text = f"All {usable} pairs are trained on, since a score from a handful is unreliable."
        notes.append(Note(f"{text} The validation set is the first model's."))
    elif not valid:
        corpus, valid = corpus.holding_out(PairStatus.VALID, count, by_target)
        notes.append(Note(f"Held out {len(valid):,} pairs as the validation set."))
    if not valid:
        raise DataError("All pairs have the same source. Check the order of the columns.")
    return replace(part, corpus=corpus, all_valid=valid, all_test=test), notes


def _reverse_of(request: TranslatorRequest, forward: DirectionData) -> DirectionData:
    direction, corpus = forward.direction.reversed(), forward.corpus.reversed()
    valid = [entry.reversed() for entry in forward.all_valid]
    test = [entry.reversed() for entry in forward.all_test]
    first_model = FirstModel.of(request, direction, corpus)
    if forward.validates_on_first_models_set and first_model and first_model.can_validate:
        valid = first_model.valid
    return DirectionData(direction, corpus, valid, test, is_reverse=True, first_model=first_model)


def _without_held_out_references(data: list[DirectionData]) -> list[DirectionData]:
    """No direction may learn to write a sentence that another has held out as a reference."""
    references: dict[str | None, list[str]] = {part.direction.target: [] for part in data}
    for part in data:
        for status in (PairStatus.VALID, PairStatus.TEST):
            pairs = part.corpus.pairs(part.corpus.rows(status))
            references[part.direction.target] += [target for _, target in pairs]
    corpora = []
    for part in data:
        # Its own named sets may share a target with training, as any two texts may.
        others = (x for x in data if x is not part and x.direction.target == part.direction.target)
        named = [entry.target for other in others for entry in other.valid + other.test]
        corpora.append(part.corpus.without_targets(references[part.direction.target] + named))
    data = with_corpora(data, corpora)
    for part in data:
        if not len(part.corpus.rows()):
            raise DataError(
                f"Every pair of {part.direction} has a sentence that is held out. Give more pairs, "
                "or name a --valid set."
            )
    return data


def _cleaned_monolingual(
    request: TranslatorRequest,
    text: ParallelCorpus,
    language: str | None,
    data: Sequence[DirectionData],
) -> tuple[ParallelCorpus, Note]:
    """Leave out overlong lines, and references: having seen those, a model would score too well."""
    text = text.without_bad_lengths(_CHARACTERS_PER_SUBWORD * request.training.max_length)
    into_language = [part for part in data if part.direction.target == language]
    text = text.without_targets(
        [x.target for part in into_language for x in part.valid + part.test]
    )
    usable, references = len(text.rows()), len(text.rows(PairStatus.SOURCE_HELD_OUT))
    name = language or "the target language"
    if not usable:
        raise DataError(
            f"{' '.join(request.data.monolingual)}: each line in {name} is too long, or a "
            "reference of the validation or test set. Give other text."
        )
    spelling = Spelling.of(line for line, _ in text.sample(*_SPELLING_SAMPLE))
    corpora = [part.corpus.sample(*_SPELLING_SAMPLE) for part in into_language]
    sources, targets = (Spelling.of(pair[i] for x in corpora for pair in x) for i in (0, 1))
    if is_another_language(spelling, targets, sources):
        raise DataError(
            f"{' '.join(request.data.monolingual)} is not written like the corpus's translations. "
            f"Back-translation needs text in {name}, in the corpus's spelling."
        )
    left_out = f", and left out {references:,} that are references" if references else ""
    return text, Note(f"Read {usable:,} different lines of {name} to back-translate{left_out}.")


def _with_rehearsal(request: TranslatorRequest, part: DirectionData) -> DirectionData:
    if part.first_model is None:
        return part
    scored, seed = part.all_valid + part.all_test, request.budget.seed
    return replace(part, rehearsal=Rehearsal.plan(part.first_model, part.corpus, scored, seed))


def _notes_on_dropped_directions(
    request: TranslatorRequest, data: Sequence[DirectionData]
) -> list[Note]:
    kept = [part.first_model.profile.direction for part in data if part.first_model]
    if request.init and not kept:
        return [Note("The languages are new, so the first model's memory is left behind.")]
    if dropped := [direction for direction in request.init_directions if direction not in kept]:
        text = (
            f"The new model will not translate {describe_directions(dropped)}, as the first does."
        )
        way_out = "To keep a direction, give pairs for it with --multilingual or --both-ways."
        return [Note(f"{text} {way_out}", warning=True)]
    return []
