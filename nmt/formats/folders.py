"""The files in a folder, and which of them make up a corpus in one pair of languages."""

import os
import re
from pathlib import Path

from nmt.errors import DataError
from nmt.files import Input, reason
from nmt.formats import keyed, plain
from nmt.formats.base import Choices
from nmt.formats.documents import corpus_reader, format_of
from nmt.formats.po import folder_language
from nmt.text import languages

_CATALOGUES = (".po", ".mo")
_DECLARED = re.compile(rb'^"?Language: *([A-Za-z][\w\-]*)', re.MULTILINE)
_HEADER_BYTES = 1 << 22  # A .mo file has its header after all of its sources.


def files_in(folder: Path) -> list[Path]:
    """In a fixed order. Hidden files, and training's own folders, are passed over."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.filename} cannot be read: {reason(error)}.")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        own = (x for x in folders if x[0] != "." and not Path(parent, x, "run.json").exists())
        folders[:] = sorted(own)
        found += [Path(parent, name) for name in sorted(names) if name[0] != "."]
    return [path for path in found if path.is_file()]


def catalogue_language(file: Input) -> str | None:
    """What a gettext catalogue declares, or else the name above its LC_MESSAGES folder."""
    if file.suffix not in _CATALOGUES:
        return None
    with file.open() as stream:
        declared = _DECLARED.search(stream.read(_HEADER_BYTES))
    return declared[1].decode() if declared else folder_language(file)


def corpus_files(folder: Path, choices: Choices, encoding: str) -> list[Input]:
    """Files in a corpus's format, and text files whose names differ only in their language.

    Of catalogues in many languages, only the wanted one's are taken. A .po wins over its .mo.
    """
    files = [Input(path, encoding) for path in files_in(folder)]
    strings = {file for file in files if _holds_strings(file, choices)}
    sources = {file.path.with_suffix("") for file in files if file.suffix == ".po"}
    readable = [
        file
        for file in files
        if (corpus_reader(file) or file.suffix == ".zip")
        and file.suffix != ".pot"
        and file not in strings
        and not (file.suffix == ".mo" and file.path.with_suffix("") in sources)
    ]
    found = _in_one_language(readable, choices, folder) + _paired(files, choices)
    found += _paired_strings([file for file in files if file in strings], choices)
    if not found:
        raise DataError(
            f"{folder} holds no corpus: no PO, MO, TMX, XLIFF, table or zip, and no two text "
            "files such as x.de and x.en, or files of strings such as de.json and en.json."
        )
    return found


def _holds_strings(file: Input, choices: Choices) -> bool:
    """A project has much other XML and JSON, whose faults don't matter here."""
    if format_of(file) == "android":
        return is_android_resource(file)
    try:
        return keyed.holds_strings(file, choices)
    except DataError:
        return True


def is_android_resource(file: Input) -> bool:
    return file.path.parent.name.startswith("values") and b"<resources" in file.head()


def _paired_strings(files: list[Input], choices: Choices) -> list[Input]:
    """Each two in turn. Android's default folder has the language that no other has."""
    families: dict[Path, dict[str, Input]] = {}
    for file in files:
        language, family = keyed.place_of(file, choices)
        if language is not None:
            families.setdefault(family, {})[language] = file
    found = []
    for members in (x for x in families.values() if len(x) > 1):
        codes, wanted = sorted(members), (choices.source_lang, choices.target_lang)
        sides = [[codes[i] for i in languages.matching(x, codes)] if x else [] for x in wanted]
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
        found += [members[code] for (code,) in sides] if all(sides) else []
    return found


def _in_one_language(files: list[Input], choices: Choices, folder: Path) -> list[Input]:
    codes = [catalogue_language(file) or "" for file in files]
    present = sorted({languages.primary(code) for code in codes if code})
    wants_all = choices.multilingual and not choices.target_lang
    if wants_all or len({*map(languages.tag, filter(None, codes))}) <= 1:
        return files
    # A catalogue's own sources are nearly always English, so that is the side without one.
    sides = [code for code in (choices.target_lang, choices.source_lang) if code]
    sides.sort(key=lambda code: languages.primary(code) == "en")
    wanted = sides[0] if sides and len(present) > 1 else None
    if len(present) > 1 and not (wanted and languages.matching(wanted, codes)):
        raise DataError(
            f"{folder} has catalogues in {', '.join(present)}. Choose one with --target-lang, "
            "or train one model for all with --multilingual."
        )
    own = [i for i, code in enumerate(codes) if code]
    if wanted:  # de takes de_DE too, where pt_BR takes no pt_PT if there is a choice.
        every = [i for i in own if languages.primary(codes[i]) == languages.primary(wanted)]
        own = languages.matching(wanted, codes) if languages.tag(wanted).count("-") else every
    others = [i for i, file in enumerate(files) if file.suffix not in _CATALOGUES]
    return [files[i] for i in sorted({*(own if wanted else range(len(files))), *others})]


def _paired(files: list[Input], choices: Choices) -> list[Input]:
    """Each two in turn. Only sure endings count unless flags name them: .png is a language too."""
    wanted = [code for code in (choices.source_lang, choices.target_lang) if code]
    groups: dict[tuple[Path, str], list[Input]] = {}
    for file in files:
        named = (
            None if corpus_reader(file) or format_of(file) != "text" else plain.named_language(file)
        )
        asked = named and languages.matching(named.code, wanted)
        if named and (asked or (named.sure and len(wanted) < 2)):
            stem = file.name.name.lower().removesuffix(".txt").rpartition(".")[0]
            groups.setdefault((file.path.parent, stem), []).append(file)
    for group in groups.values():
        if len(group) > 2:
            raise DataError(
                f"{', '.join(map(str, group))} are one text in {len(group)} languages. Choose two "
                "with --source-lang and --target-lang."
            )
    return [file for group in groups.values() if len(group) == 2 for file in group]
