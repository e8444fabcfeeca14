"""How a corpus writes, as far as cutting text and restoring it depend on that."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from nmt.text.casing import Casing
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
# What validation may turn off. Numbers, placeholders, tags and structure are no guesses.
GUESSES = {
    "name": "Copying unknown names",
    "code": "Copying words with digits or _",
    "capitals": "Translating capitals in ordinary case",
}


@dataclass(frozen=True)
class Conventions:
    """The defaults hold where a corpus has too few examples to tell.

    `off` names the kinds and guesses that are not used. `translated` are words with digits, such
    as 1st, that the corpus translates although it copies their kind.

    A sentence with one of the `rare_endings` is shown to the model ending in `stop`, and gets its
    own ending back. The empty one among them means no punctuation at all.

    The target language doubles the words in `doubled`, or any word if it `reduplicates`.

    A `truecased` model reads words in their usual case, and has learned to begin a sentence with
    the `small_starts` in lower case.
    """

    off: frozenset[str] = frozenset()
    translated: frozenset[str] = frozenset()
    source_casing: Casing = field(default_factory=Casing)
    target_casing: Casing = field(default_factory=Casing)
    spacing: Spacing = field(default_factory=Spacing)
    rare_endings: frozenset[str] = frozenset()
    stop: str = ""
    reduplicates: bool = False
    doubled: frozenset[str] = frozenset()
    truecased: bool = False
    small_starts: frozenset[str] = frozenset()

    def without(self, guess: str) -> Self:
        return replace(self, off=self.off | {guess})

    def as_dict(self) -> dict[str, Any]:
        return {k: sorted(v) if isinstance(v, frozenset) else v for k, v in asdict(self).items()}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        def words(name: str) -> frozenset[str]:
            return frozenset(map(str, values[name]))

        def casing(own: Mapping[str, Any]) -> Casing:
            return Casing(tuple(own["only_upper"]), tuple(own["only_lower"]), own["dotless_i"])

        return cls(
            off=words("off"),
            translated=words("translated"),
            source_casing=casing(values["source_casing"]),
            target_casing=casing(values["target_casing"]),
            spacing=Spacing(**values["spacing"]),
            rare_endings=words("rare_endings"),
            stop=str(values["stop"]),
            reduplicates=bool(values["reduplicates"]),
            doubled=words("doubled"),
            truecased=bool(values["truecased"]),
            small_starts=words("small_starts"),
        )

    def __str__(self) -> str:
        """A line or two for the user."""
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
        if self.truecased:
            facts.append("many capitals are only those of labels and titles")
        if self.reduplicates:
            facts.append("the target reduplicates")
        return text + (f"\nAlso learned: {'; '.join(facts)}." if facts else "")
