"""ARPA, the text format that KenLM and SRILM use. Its logarithms are base 10, and -99 is zero."""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from nmt.errors import DataError
from nmt.files import Input
from nmt.ngram.model import Level, NgramModel, find
from nmt.text.word_vocabulary import MARKERS, WordVocabulary
from nmt.tokens import BOS, EOS, PAD, UNK

_ZERO = -99
_OTHER_UNKNOWN = "<UNK>"  # As the CMU toolkit writes it.
_CHARS, _SPACE = "# units: chars", "<space>"
# A word that looks like a sentence marker is written with one more backslash.
_LIKE_A_MARKER = re.compile(r"\\*</?s>")
_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,15})", re.IGNORECASE)
_FIELD = re.compile(r"[^ \t]+")


def lines(model: NgramModel, pieces: Sequence[str], chars: bool) -> Iterator[str]:
    words = [*MARKERS, *("\\" + p if _LIKE_A_MARKER.fullmatch(p) else p for p in pieces[EOS + 1 :])]
    words = [_SPACE if word == " " else word for word in words]
    levels, sizes = list(model.levels), model.sizes()
    if len(levels) == 1:  # KenLM loads nothing below order 2.
        levels, sizes = [*levels, Level(*(array[:0] for array in levels[0]))], [*sizes, 0]
    yield f"{_CHARS}\n\\data\\\n" if chars else "\\data\\\n"
    yield from (f"ngram {order}={size}\n" for order, size in enumerate(sizes, 1))
    names = words
    for order, level in enumerate(levels, 1):
        yield f"\n\\{order}-grams:\n"
        if order > 1:
            contexts, tokens = (x.tolist() for x in np.divmod(level.keys, len(words)))
            names = [f"{names[c]} {words[t]}" for c, t in zip(contexts, tokens, strict=True)]
        probs, backoffs = (np.maximum(x / math.log(10), _ZERO).tolist() for x in level[1:])
        for i in range(PAD + 1 if order == 1 else 0, len(names)):
            tail = f"\t{backoffs[i]:.8g}\n" if backoffs else "\n"
            yield f"{min(probs[i], 0):.8g}\t{names[i]}{tail}"
    yield "\n\\end\\\n"


class _Reader:
    """Reads line by line, skipping blank ones. `line` is the current one."""

    def __init__(self, file: Input) -> None:
        self.file, self._lines = file, enumerate(file.lines(), 1)
        self.number, self.line = 0, ""

    def advance(self) -> str:
        for self.number, line in self._lines:  # noqa: B020
            self.line = line.strip(" \t\r")
            if self.line:
                return self.line
        self.fail("the file ends here, before \\end\\, so it is cut off")

    def fail(self, cause: str, number: int | None = None) -> NoReturn:
        where = f"{self.file}, line {number or self.number or 1}"
        raise DataError(f"{where}: {cause}. Copy or export this ARPA file again.")

    def expect(self, heading: str) -> None:
        if self.line.lower() != heading:
            self.fail(f"expected {heading}")

    def header(self) -> tuple[list[int], bool]:
        """The number of n-grams of each order, and whether tokens are characters."""
        chars = False
        for self.number, line in self._lines:  # noqa: B020
            chars = chars or line == _CHARS
            if line.strip().lower() == "\\data\\":
                break
        else:
            raise DataError(
                f"{self.file}, line 1: it has no \\data\\ line, so it is not an ARPA file. "
                "Give one, "
                "or the folder of a language model."
            )
        sizes: list[int] = []
        while (match := _COUNT.fullmatch(self.advance())) and int(match[1]) == len(sizes) + 1:
            sizes.append(int(match[2]))
        if not sizes:
            self.fail("expected ngram 1=COUNT")
        return sizes, chars

    def section(self, order: int, size: int, ids: dict[str, int]) -> tuple[np.ndarray, ...]:
        """Each entry's line number, its tokens and its two logarithms. Unigrams extend `ids`."""
        self.expect(f"\\{order}-grams:")
        numbers, tokens, values = array("q"), array("q"), array("d")
        while not self.advance().startswith("\\"):
            fields = _FIELD.findall(self.line)
            try:
                (backoff,) = fields[order + 1 :] or ["0"]
                pair = float(fields[0]), float(backoff)
                if len(fields) <= order or not (pair[0] <= 0 and pair[1] < math.inf):
                    raise ValueError
                if order == 1:
                    ids.setdefault(fields[1], len(ids) + 1)
                tokens.extend([ids[word] for word in fields[1 : order + 1]])
            except ValueError:
                self.fail(f"expected a log-probability, {order} words and perhaps a back-off")
            except KeyError as word:
                self.fail(f"{word} is not among the 1-grams")
            numbers.append(self.number)
            values.extend(pair)
        if len(numbers) != size:
            self.fail(f"the header promises {size} {order}-grams, and there are {len(numbers)}")
        logs = np.array(values).reshape(-1, 2).T
        logs = np.where(logs <= _ZERO, -np.inf, logs * math.log(10)).astype(np.float32)
        return np.array(numbers), np.array(tokens, np.int64).reshape(-1, order), logs


def _with_other_unknown(tokens: np.ndarray, ids: dict[str, int]) -> tuple[np.ndarray, dict]:
    """The unigrams and their ids, where <UNK> takes the place of <unk>."""
    other = ids.pop(_OTHER_UNKNOWN)
    moved = {_OTHER_UNKNOWN if i == UNK else word: i - (i > other) for word, i in ids.items()}
    return np.where(tokens == other, UNK, tokens - (tokens > other)), moved


def read(file: Input) -> tuple[NgramModel, WordVocabulary]:
    reader = _Reader(file)
    sizes, chars = reader.header()
    ids = {MARKERS[token]: token for token in (UNK, BOS, EOS)}
    levels: list[Level] = []
    for order, size in enumerate(sizes, 1):
        numbers, tokens, logs = reader.section(order, size, ids)
        if order == 1 and _OTHER_UNKNOWN in ids and UNK not in tokens:
            tokens, ids = _with_other_unknown(tokens, ids)
        vocabulary = len(ids) + 1
        keys = tokens[:, 0]
        for k, level in enumerate(levels[1:], 1):
            keys = find(level.keys, vocabulary, keys, tokens[:, k])
        if (keys < 0).any():
            reader.fail(f"its context is not among the {order - 1}-grams", numbers[keys.argmin()])
        keys = keys * vocabulary + tokens[:, -1] if levels else keys
        ranks = np.argsort(keys, kind="stable")
        keys, logs = keys[ranks], logs[:, ranks]
        if len(twice := np.flatnonzero(np.diff(keys) == 0)):
            reader.fail("this n-gram is listed twice", numbers[ranks[twice[0] + 1]])
        if not levels:
            if EOS not in keys:
                reader.fail("</s> is not among the 1-grams")
            dense = np.tile(np.array([[-np.inf], [0]], np.float32), vocabulary)
            dense[:, keys], dense[0, BOS] = logs, -np.inf
            keys, logs = np.arange(vocabulary), dense
        levels.append(Level(keys, logs[0], logs[1] if order < len(sizes) else logs[1, :0]))
    reader.expect("\\end\\")
    words = [word[1:] if _LIKE_A_MARKER.fullmatch(word) else word for word in list(ids)[EOS:]]
    return NgramModel(levels), WordVocabulary(
        (" " if chars and w == _SPACE else w for w in words), chars
    )
