"""The terms stage: makes a translation use the glossary's terms, in a form that fits its sentence.

With `monitor → Monitor`, the output `Diese Überwachung löschen` for `Delete this monitor` lacks its
term. The search is then held to sentences that have it:

1. Frames are sentences with a hole for the term. Some are the beam's hypotheses, less the words
   that came from `monitor`. Others are the search's outputs for `Delete this ⟨a⟩`.
2. The model scores each frame with the term in it, and the best one is kept: `Diese ⟨a⟩ löschen`.
3. It scores each form of the term after each form of the word before it. `Diesen Monitor` wins.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import regex

from nmt.datatypes import Sentences
from nmt.pipeline.checks import Checker, Fault
from nmt.pipeline.decoding import Decoder, Output, Outputs
from nmt.pipeline.fallback import with_all_slots
from nmt.pipeline.placement import best_run, gains
from nmt.pipeline.words import character_offsets
from nmt.search.ranking import Costs, CostTables
from nmt.search.rules import Reader, log_probs_of
from nmt.text import languages
from nmt.text.glossary import Glossary, Occurrence
from nmt.text.inflection import is_head_first
from nmt.text.languages import UNSPACED
from nmt.text.segments import Segment, Slot
from nmt.text.source_encoder import SourceEncoder
from nmt.text.symbols import WORD_SLOTS

_FRAMES, _MOST_FORMS = 5, 8
# In nats. A model has seldom seen the terms that it misses, and judges their endings poorly.
_UNEXPECTED_FORM_COST, _SEPARATE_NOUNS_COST = 10.0, 3.0
_LATER_COST = 3.0  # For any but the first of a term's translations.
# Holes are marked by characters that no text has, in the order of their terms.
_FIRST_HOLE = 0xF0000
_WORD = rf"\p{{L}}+|[{chr(_FIRST_HOLE)}-{chr(_FIRST_HOLE + 0xFFF)}]"
_WORD_BEFORE = regex.compile(r"(?<![\w\-])\p{L}+(?= $)", regex.REVERSE)


class _Choice(NamedTuple):
    """A frame's text, which was made from `output`, what is in its holes, and what that costs."""

    frame: str
    output: Output
    fillings: tuple[str, ...]
    cost: float = 0.0

    @property
    def text(self) -> str:
        text = self.frame
        for index, filling in enumerate(self.fillings):
            at = text.index(_hole(index))
            starts = at == 0 and self.output.text[:1].isupper() and filling.split()[0].islower()
            shown = filling[0].upper() + filling[1:] if starts else filling
            left = " " if text[:at][-1:].isalnum() and _is_spaced(text[at - 1] + shown[0]) else ""
            right = (
                " " if text[at + 1 :][:1].isalnum() and _is_spaced(shown[-1] + text[at + 1]) else ""
            )
            text = text[:at] + left + shown + right + text[at + 1 :]
        return text

    def with_fillings(self, text: str) -> str:
        return text.translate(dict(enumerate(self.fillings, _FIRST_HOLE)))

    def filled(self, index: int, filling: str) -> "_Choice":
        return self._replace(
            fillings=(*self.fillings[:index], filling, *self.fillings[index + 1 :])
        )


def _hole(index: int) -> str:
    return chr(_FIRST_HOLE + index)


def _is_spaced(characters: str) -> bool:
    return not regex.search(f"[{UNSPACED}]", characters)


@dataclass(frozen=True)
class TermEnforcer:
    checker: Checker
    encoder: SourceEncoder
    model: Callable[[], Reader]

    @cached_property
    def _tables(self) -> CostTables:
        lexicon, subwords = self.checker.decoder.lexicon, self.checker.decoder.subwords
        return CostTables.of(lexicon.targets, lexicon.chances, subwords.lengths)

    def enforce(self, outputs: Outputs, glossary: Glossary, decoder: Decoder) -> Outputs:
        """For each segment with terms, outputs that have them all."""
        enforced, lacking = {}, {}
        for segment, found in outputs.items():
            if terms := list(glossary.find(segment.source)):
                if missing := glossary.missing(terms, found[0].text):
                    lacking[segment] = (terms, missing)
                else:
                    enforced[segment] = [x for x in found if not glossary.missing(terms, x.text)]
        slotted = {x: self._with_slots(x, missing) for x, (_, missing) in lacking.items()}
        plain = decoder.decode(list(lacking), _FRAMES, _FRAMES, aligned=True)
        around_slots = decoder.decode([x for x, _ in slotted.values()], _FRAMES, _FRAMES)
        for segment, (terms, missing) in lacking.items():
            variant, tokens = slotted[segment]
            frames = [
                *self._around_words(segment, plain[segment], missing, decoder),
                *self._around_slots(variant, around_slots[variant], tokens, missing),
            ]
            costs = Costs(decoder.ranking, self._tables, variant.ids)
            search = _TermSearch(self.model(), decoder, glossary, segment, terms, missing, costs)
            enforced[segment] = [search.best(frames)]
        return enforced

    def _with_slots(self, segment: Segment, terms: list[Occurrence]) -> tuple[Segment, str]:
        """The segment with a slot for each term, as far as there are any left, and their tokens."""
        tokens = "".join(x for x in WORD_SLOTS if x not in segment.slots)[: len(terms)]
        source, slots = segment.source, dict(segment.slots)
        for token, term in reversed(list(zip(tokens, terms, strict=False))):
            source = source[: term.start] + token + source[term.end :]
            slots[token] = Slot([], term.start, term.end, ordered=False)
        as_is = segment.location.block.options.as_is
        ids = self.checker.decoder.subwords.encode(source) if as_is else self.encoder.encode(source)
        return replace(segment, source=source, ids=ids, slots=slots), tokens

    def _around_slots(
        self, variant: Segment, outputs: list[Output], tokens: str, terms: list[Occurrence]
    ) -> Iterator[tuple[str, Output]]:
        """There is always one. If need be, it has holes at its end, and is marked as faulty."""
        holes = [_hole(index) for index in range(len(terms))]
        is_bare = not any(map(str.isalnum, variant.source))
        sound = [x for x in outputs if not is_bare and self.checker.fault(variant, x) is Fault.NONE]
        if not sound:
            kept = self.checker.decoder.given(variant.ids, variant.source)
            usable = (x for x in outputs if self.checker.fault(variant, x) < Fault.UNUSABLE)
            sound = [kept if is_bare else with_all_slots(next(usable, kept), variant)]
        for output in sound:
            frame = output.text.translate(dict(zip(map(ord, tokens), holes, strict=False)))
            is_faulty = output.faulty or len(tokens) < len(terms)
            yield " ".join([frame, *holes[len(tokens) :]]), output._replace(faulty=is_faulty)

    def _around_words(
        self, segment: Segment, outputs: list[Output], terms: list[Occurrence], decoder: Decoder
    ) -> Iterator[tuple[str, Output]]:
        """A hypothesis gives one if each term has words of its own in it."""
        characters = character_offsets(segment.source)
        for output in (x for x in outputs if self.checker.fault(segment, x) is Fault.NONE):
            words, ranges = decoder.words(segment.ids, characters, output, output.text), []
            are_words = [(x := output.text[word.start]).isalpha() or x == "-" for word in words]
            for index, term in enumerate(terms):
                values = gains(words, term.start, term.end)
                total, first, end = best_run(values, are_words) or (0, 0, 0)
                if total > 0:
                    ranges.append((words[first].start, words[end - 1].end, _hole(index)))
            frame, limit = output.text, len(output.text)
            for start, end, hole in sorted(ranges, reverse=True):
                if end <= limit:
                    frame, limit = frame[:start] + hole + frame[end:], start
            if all(_hole(index) in frame for index in range(len(terms))):
                yield frame, output


@dataclass(frozen=True)
class _TermSearch:
    """For one segment, which has these `terms` and whose output lacks the `missing` ones."""

    model: Reader
    decoder: Decoder
    glossary: Glossary
    segment: Segment
    terms: list[Occurrence]
    missing: list[Occurrence]
    costs: Costs

    def best(self, frames: Sequence[tuple[str, Output]]) -> Output:
        first_guess = tuple(term.targets[0] for term in self.missing)
        distinct = {frame: _Choice(frame, output, first_guess) for frame, output in frames[::-1]}
        best = self._likeliest(list(distinct.values()))
        for index, term in enumerate(self.missing):
            senses = [best.filled(index, target) for target in term.targets[:_MOST_FORMS]]
            best = self._likeliest([senses[0], *(x._replace(cost=_LATER_COST) for x in senses[1:])])
            best = self._joined(self._inflected(best, index), index)
        given = self.decoder.given(self.segment.ids, best.text)
        # The term is no doubt of the model's, so the frame's probability stands.
        hypothesis = replace(best.output.hypothesis, tokens=given.hypothesis.tokens)
        return Output(
            best.text, hypothesis, given.alignment, best.output.faulty or self._lacks(best) > 0
        )

    def _inflected(self, choice: _Choice, index: int) -> _Choice:
        """Each word of the term in turn, from the last. The first goes with the word before it."""
        given = choice.fillings[index].split(" ")
        head_word = 0 if is_head_first(self.glossary.direction.target) else len(given) - 1
        for at in reversed(range(len(given))):
            words, trials = choice.fillings[index].split(" "), []
            forms = self.glossary.forms(given[at], self.missing[index])
            for form, is_expected in itertools.islice(forms.items(), _MOST_FORMS):
                filling = " ".join([*words[:at], form, *words[at + 1 :]])
                cost = 0 if is_expected or at != head_word else _UNEXPECTED_FORM_COST
                trials.append(choice.filled(index, filling)._replace(cost=cost))
            hole = choice.frame.index(_hole(index))
            if at == 0 and (before := _WORD_BEFORE.search(choice.frame[:hole])):
                head, tail = choice.frame[: before.start()], choice.frame[before.end() :]
                frames = [head + word + tail for word in self._agreeing(before[0])]
                trials = [trial._replace(frame=frame) for frame in frames for trial in trials]
            choice = self._likeliest(trials)
        return choice._replace(cost=0)

    def _joined(self, choice: _Choice, index: int) -> _Choice:
        """Where nouns have capitals, two in a row may be one compound: Workflow-Aufgabe."""
        hole = _hole(index)
        if not self._is_noun(choice.fillings[index]):
            return choice
        trials = [choice._replace(cost=_SEPARATE_NOUNS_COST)]
        for pattern in (rf"(?<=({_WORD})) (?={hole})", rf"(?<={hole}) (?=({_WORD}))"):
            space = regex.search(pattern, choice.frame)
            if space and self._is_noun(choice.with_fillings(space[1])):
                trials.append(choice._replace(frame=regex.sub(pattern, "-", choice.frame)))
        return self._likeliest(trials)._replace(cost=0)

    def _is_noun(self, word: str) -> bool:
        """Only German tells by a capital. The first word of a sentence has one too."""
        lemma = self.glossary.target_inflection.lemma
        is_german = languages.same_language(self.glossary.direction.target, "de")
        return is_german and word[0].isupper() and (lemma(word) or word)[0].isupper()

    def _agreeing(self, word: str) -> list[str]:
        """The forms of a word that may agree with the next one. A noun's capital rules that out."""
        forms = self.glossary.target_inflection.forms(word.lower())[:_MOST_FORMS]
        return (
            [x.capitalize() for x in forms]
            if word.istitle()
            else forms
            if word.islower()
            else [word]
        )

    def _lacks(self, choice: _Choice) -> int:
        """A frame may have lost a term that the first output had."""
        return len(self.glossary.missing(self.terms, choice.text))

    def _likeliest(self, choices: list[_Choice]) -> _Choice:
        if len(choices) == 1:
            return choices[0]
        targets = [self.decoder.subwords.encode(choice.text) for choice in choices]
        sources = [[*self.decoder.tags, *self.segment.ids]] * len(choices)
        log_probs = log_probs_of(self.model, Sentences.of(sources), Sentences.of(targets)).tolist()
        ranks = [
            (
                choice.output.faulty,
                self._lacks(choice),
                choice.cost + self.costs.total(ids) - log_prob,
            )
            for choice, ids, log_prob in zip(choices, targets, log_probs, strict=True)
        ]
        return choices[ranks.index(min(ranks))]
