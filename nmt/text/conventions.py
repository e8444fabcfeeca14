"""A corpus's conventions: what its translators copy, and how they use case, spaces and endings.

corpus/convention_learning.py learns them. The segmenter and the restoration of outputs obey them.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from nmt.text.apostrophes import Apostrophes
from nmt.text.brackets import QUOTES
from nmt.text.casing import Casing
from nmt.text.numbers import Notation
from nmt.text.spacing import Spacing

# The kinds of span that are protected only if the corpus copies them, and what users call each.
KINDS = {
    "number": "numbers",
    "small_number": "small numbers",
    "unit": "units",
    "name": "unknown names",
    "code": "words with digits or _",
    "address": "addresses",
    "handle": "@ and # words",
    "variable": "$ words",
    "quoted_code": "`code`",
    "accelerator": "accelerators",
}
# The heuristics that validation turns off if they lower the score, and what users call each.
HEURISTICS = {
    "name": "Copying unknown names",
    "code": "Copying words with digits or _",
    "capitals": "Translating capitals in ordinary case",
}


@dataclass(frozen=True)
class Conventions:
    """The defaults hold where a corpus has too few examples to tell.

    | Field        | Holds |
    | off          | the KINDS of span and the HEURISTICS that are not used |
    | translated   | words with digits, such as 1st, that the corpus translates and doesn't copy |
    | rare_endings | final punctuation that is hidden from the model; "" is no punctuation at all |
    | stop         | what the model is shown in place of a rare ending |
    | reduplicates | whether the target language may say any word twice in a row |
    | truecased    | whether the model reads and writes words in their usual case |
    | small_starts | the words that a truecased model writes in lower case at a sentence's start |
    | quotes       | the target's quotation marks; with None, the source's are kept |
    | apostrophes  | how they are spelled in the targets that the model is taught |
    | *_notation   | how each side writes numbers; with None, as its language does |
    | keeps_points | whether a `2.1` with no unit is copied, as a version's number is |
    """

    off: frozenset[str] = frozenset()
    translated: frozenset[str] = frozenset()
    source_casing: Casing = field(default_factory=Casing)
    target_casing: Casing = field(default_factory=Casing)
    spacing: Spacing = field(default_factory=Spacing)
    rare_endings: frozenset[str] = frozenset()
    stop: str = ""
    reduplicates: bool = False
    truecased: bool = False
    small_starts: frozenset[str] = frozenset()
    quotes: tuple[str, str] | None = None
    apostrophes: Apostrophes = field(default_factory=Apostrophes)
    source_notation: Notation | None = None
    target_notation: Notation | None = None
    keeps_points: bool = False

    def __post_init__(self) -> None:
        if self.quotes and not all(
            len(x.strip()) == 1 and x.strip() in QUOTES for x in self.quotes
        ):
            raise ValueError("it has an unknown quotation mark")

    def without(self, heuristic: str) -> Self:
        return replace(self, off=self.off | {heuristic})

    def as_dict(self) -> dict[str, Any]:
        return {k: sorted(v) if isinstance(v, frozenset) else v for k, v in asdict(self).items()}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `as_dict`."""

        def words(name: str) -> frozenset[str]:
            return frozenset(map(str, values[name]))

        def casing(fields: Mapping[str, Any]) -> Casing:
            return Casing(
                tuple(fields["only_upper"]), tuple(fields["only_lower"]), fields["dotless_i"]
            )

        apostrophes = values["apostrophes"]
        return cls(
            off=words("off"),
            translated=words("translated"),
            source_casing=casing(values["source_casing"]),
            target_casing=casing(values["target_casing"]),
            spacing=Spacing(**values["spacing"]),
            rare_endings=words("rare_endings"),
            stop=str(values["stop"]),
            reduplicates=bool(values["reduplicates"]),
            truecased=bool(values["truecased"]),
            small_starts=words("small_starts"),
            quotes=values["quotes"] and (str(values["quotes"][0]), str(values["quotes"][1])),
            apostrophes=Apostrophes(apostrophes["mark"], tuple(map(str, apostrophes["clitics"]))),
            source_notation=values["source_notation"] and Notation(**values["source_notation"]),
            target_notation=values["target_notation"] and Notation(**values["target_notation"]),
            keeps_points=bool(values["keeps_points"]),
        )

    def __str__(self) -> str:
        """What training tells the user that it has learned."""
        copied = [
            KINDS[kind] for kind in ("number", "name", "code", "address") if kind not in self.off
        ]
        text = f"Copied as they are: {', '.join(['placeholders', 'tags', *copied])}."
        if off := [title for kind, title in KINDS.items() if kind in self.off]:
            text += f" Left to the model, since this corpus doesn't copy them: {', '.join(off)}."
        facts = []
        for side, casing in (("source", self.source_casing), ("target", self.target_casing)):
            if scripts := casing.only_upper + casing.only_lower:
                facts.append(f"the {side}'s {' and '.join(scripts)} has one letter case")
            if casing.dotless_i:
                facts.append(f"the {side} has İ and ı")
        if marks := " ".join({**self.spacing.before, **self.spacing.after}):
            facts.append(f"the target has no-break spaces at {marks}")
        if notation := self.target_notation:
            facts.append(f"the target writes 1{notation.group}200{notation.decimal}5")
        if mark := self.apostrophes.mark:
            facts.append(f"the target has two apostrophes, and is taught with {mark} alone")
        if self.truecased:
            facts.append("many capitals are only those of labels and titles")
        if self.reduplicates:
            facts.append("the target reduplicates")
        return text + (f"\nAlso learned: {'; '.join(facts)}." if facts else "")
