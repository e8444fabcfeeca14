"""Which documents are translations of each other, and in which languages, by their paths.

`de/intro.md` goes with `en/intro.md`, `intro.de.md` with `intro.en.md`, and `intro.md` with
`intro_de.md`. Two folders that the user names pair their files by their paths within them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt.datatypes import Direction
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats import plain_text
from nmt.formats.base import ReadOptions
from nmt.formats.readers import PROSE, corpus_reader, document_reader, format_of
from nmt.text import languages

LANGUAGE_TAG = r"([A-Za-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?)"
_AT_THE_END = re.compile(rf"(?:^|[._ -]){LANGUAGE_TAG}$")


class FilePair(NamedTuple):
    source: Input
    target: Input


class Paired(NamedTuple):
    """The `pairs` that were found, and the files that have no partner."""

    pairs: list[FilePair]
    alone: list[Input]


def is_prose(file: Input, options: ReadOptions) -> bool:
    """Is this file of a folder a document, or text that is named as such or for a language?"""
    if format_of(file) != "text":
        return format_of(file) in PROSE
    is_named = not corpus_reader(file) and _named(file.suffix[1:], options)
    return file.suffix == ".txt" or bool(is_named)


def _named(word: str, options: ReadOptions) -> str | None:
    named = languages.named_by(word)
    is_meant = named and (named.certain or languages.is_among(named.code, options.direction))
    return word if is_meant else None


def _parts(file: Input) -> tuple[str, ...]:
    """The names in a file's path. The last has no ending, unless that is a language's."""
    has_ending = format_of(file) != "text" or file.suffix == ".txt"
    name = file.name.stem if has_ending else file.name.name
    return (*Path(file.path.absolute(), file.member or "").parts[:-1], name)


def _split(name: str, options: ReadOptions) -> tuple[str, str | None]:
    """A name without the language that it ends in, and that language."""
    if (match := _AT_THE_END.search(name)) and _named(match[1], options):
        return name[: match.start()], match[1]
    return (
        ("", languages.primary(name)) if len(name) > 3 and _named(name, options) else (name, None)
    )


def languages_of(pair: FilePair, options: ReadOptions) -> Direction:
    """What the paths say, or else what the documents declare."""
    if any(named := languages_in_paths(pair, options)):
        return named
    first, second = map(_declared, pair)
    return Direction() if languages.same_language(first, second) else Direction(first, second)


def languages_in_paths(pair: FilePair, options: ReadOptions) -> Direction:
    """The languages where two paths differ in just those."""
    if all(format_of(file) == "text" for file in pair):
        named = plain_text.languages_of(*pair, options)
        if any(named):
            return named
    ours, theirs = map(_parts, pair)
    for names in zip(reversed(ours), reversed(theirs), strict=False):
        (rest, first), (other_rest, second) = (_split(name, options) for name in names)
        if names[0].casefold() == names[1].casefold():
            continue
        if first != second and rest.casefold() == other_rest.casefold():
            return Direction(first, second)
        if first != second and {first, second} & {*names} and len(ours) != len(theirs):
            # One is in a folder below the other's, as docs/de/a.md is beside docs/a.md.
            return Direction(first, None) if len(ours) > len(theirs) else Direction(None, second)
    return Direction()


def _declared(file: Input) -> str | None:
    try:
        return (
            reader(file, ReadOptions()).languages[0] if (reader := document_reader(file)) else None
        )
    except DataError:  # Aligning will name the fault.
        return None


def pair_folders(
    folders: Sequence[Path], files: Sequence[Sequence[Input]], options: ReadOptions
) -> Paired:
    """Pair by the path within each folder, then without its ending, then without its languages."""
    depths = [len(folder.absolute().parts) for folder in folders]
    keys: list[Callable[[Input, tuple[str, ...]], Hashable]] = [
        lambda file, names: (names, file.suffix),
        lambda file, names: tuple(name.casefold() for name in names),
        lambda file, names: tuple(filter(None, (_split(x, options)[0].casefold() for x in names))),
    ]
    # If one folder lies in the other, its files are not the other's.
    inner = int(depths[1] > depths[0])
    left, pairs = [list(side) for side in files], []
    taken = {file.path.absolute() for file in left[inner]}
    left[1 - inner] = [file for file in left[1 - inner] if file.path.absolute() not in taken]
    for key in keys:
        groups: dict[Hashable, tuple[list[Input], list[Input]]] = defaultdict(lambda: ([], []))
        for side, own in enumerate(left):
            for file in own:
                groups[key(file, _parts(file)[depths[side] :])][side].append(file)
        pairs += [FilePair(a[0], b[0]) for a, b in groups.values() if len(a) == len(b) == 1]
        used = {file for pair in pairs for file in pair}
        left = [[file for file in own if file not in used] for own in left]
    return Paired(sorted(pairs, key=lambda pair: pair.source.path), left[0] + left[1])


def pair_within(folder: Path, files: Sequence[Input], options: ReadOptions) -> Paired:
    """Pair the documents of one folder whose paths differ only in the language."""
    families: dict[Hashable, dict[str, Input]] = defaultdict(dict)
    for file in files:
        split = [_split(name, options) for name in _parts(file)[len(folder.absolute().parts) :]]
        at = next(
            (at for at, (rest, code) in enumerate(split) if code and not rest), len(split) - 1
        )
        names = list(_parts(file)[-len(split) :])
        names[at], language = split[at]
        families[tuple(name.casefold() for name in names if name)].setdefault(language or "", file)
    pairs = [FilePair(*two) for two in choose_sides(families.values(), options)]
    used = {file for pair in pairs for file in pair}
    return Paired(pairs, [file for file in files if file not in used])


def choose_sides(
    families: Iterable[dict[str, Input]], options: ReadOptions
) -> list[tuple[Input, Input]]:
    """The source and the target among each family's files, which are given by their languages.

    A file that names no language is under "". It takes the side that no other file has.
    """
    found = []
    for members in (x for x in families if len(x) > 1):
        codes, wanted = sorted(members), (options.source_lang, options.target_lang)
        sides = [[codes[i] for i in languages.best_matches(x, codes)] for x in wanted]
        rest = [code for code in codes if code not in sides[0] + sides[1]]
        if not any(wanted) and len(codes) == 2:
            sides = [codes[:1], codes[1:]]
        elif any(sides) and not all(sides):
            lacking = sides.index([])
            sides[lacking] = [""] if "" in rest else [] if wanted[lacking] else rest
        if not any(wanted + tuple(sides)) or max(map(len, sides)) > 1:
            raise DataError(
                f"{members[codes[0]]} is there in {', '.join(filter(None, codes))}. Choose with "
                "--source-lang and --target-lang."
            )
        if all(sides):
            found.append((members[sides[0][0]], members[sides[1][0]]))
    return found
