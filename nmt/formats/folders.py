"""The files in a folder, and which of them make up a corpus in one pair of languages."""

import os
import re
from pathlib import Path

from nmt.errors import DataError
from nmt.files import Input, reason
from nmt.formats import plain_text
from nmt.formats.app_strings import string_pairs
from nmt.formats.base import ReadOptions
from nmt.formats.catalogues.po import folder_language
from nmt.formats.readers import corpus_reader, format_of
from nmt.formats.translated_files import choose_sides
from nmt.text import languages

_CATALOGUES = (".po", ".mo")
_DECLARED = re.compile(rb'^"?Language: *([A-Za-z][\w\-@]*)', re.MULTILINE)
_HEADER_BYTES = 1 << 22  # A .mo file has its header after all of its sources.


def files_in(folder: Path) -> list[Path]:
    """All files below a folder, sorted. Hidden files, models and node_modules are skipped."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.filename} cannot be read: {reason(error)}.")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        visible = (x for x in folders if x[0] != "." and x != "node_modules")
        visible = (x for x in visible if not Path(parent, x, "run.json").exists())
        folders[:] = sorted(visible)
        found += [Path(parent, name) for name in sorted(names) if name[0] != "."]
    return [path for path in found if path.is_file()]


def catalogue_language(file: Input) -> str | None:
    """The language that a PO or MO file declares, or else that of its LC_MESSAGES folder."""
    if file.suffix not in _CATALOGUES:
        return None
    with file.open() as stream:
        declared = _DECLARED.search(stream.read(_HEADER_BYTES))
    return languages.from_locale(declared[1].decode()) if declared else folder_language(file)


def corpus_files(folder: Path, options: ReadOptions, encoding: str) -> list[Input]:
    """The files of a folder that make up its corpus. Those that pair up come as source, target.

    Of catalogues in many languages, only those in the wanted one are taken. A .mo file is skipped
    if its .po file is there.
    """
    files = [Input(path, encoding) for path in files_in(folder)]
    strings = {file for file in files if _holds_strings(file, options)}
    sources = {file.path.with_suffix("") for file in files if file.suffix == ".po"}
    readable = [
        file
        for file in files
        if (corpus_reader(file) or file.suffix == ".zip")
        and file.suffix != ".pot"
        and file not in strings
        and not (file.suffix == ".mo" and file.path.with_suffix("") in sources)
    ]
    found = _in_one_language(readable, options, folder) + _paired(files, options)
    return found + _paired_strings([file for file in files if file in strings], options)


def _holds_strings(file: Input, options: ReadOptions) -> bool:
    """Is this a file of an app's strings? A project's other XML and JSON may be broken."""
    if format_of(file) == "android":
        return is_android_resource(file)
    try:
        return string_pairs.holds_strings(file, options)
    except DataError:
        return True


def is_android_resource(file: Input) -> bool:
    return file.path.parent.name.startswith("values") and b"<resources" in file.head()


def _paired_strings(files: list[Input], options: ReadOptions) -> list[Input]:
    """Pair up files of strings that differ only in their language: source, target, source, …"""
    families: dict[Path, dict[str, Input]] = {}
    for file in files:
        language, family = string_pairs.locale_of(file, options)
        if language is not None:
            families.setdefault(family, {})[language] = file
    return [file for two in choose_sides(families.values(), options) for file in two]


def _in_one_language(files: list[Input], options: ReadOptions, folder: Path) -> list[Input]:
    """Drop the catalogues that are not in the wanted language. Other files all stay."""
    codes = [catalogue_language(file) or "" for file in files]
    present = sorted({languages.primary(code) for code in codes if code})
    wants_all = options.multilingual and not options.target_lang
    if wants_all or len({*map(languages.tag, filter(None, codes))}) <= 1:
        return files
    # A catalogue's sources are nearly always English, so the other language picks the files.
    sides = [code for code in (options.target_lang, options.source_lang) if code]
    sides.sort(key=lambda code: languages.primary(code) == "en")
    scripts = {languages.script(code) for code in codes if code}
    if len(present) == 1 and len(scripts) > 1:  # Then only a flag's script or region can choose.
        sides = [code for code in sides if languages.primary(code) == present[0]]
        present = sorted({languages.standard(code) or code for code in codes if code})
        sides = [code for code in sides if "-" in languages.tag(code)]
    wanted = (
        sides[0] if sides and (len(present) > 1 or languages.is_among(sides[0], codes)) else None
    )
    if len(present) > 1 and not languages.is_among(wanted, codes):
        raise DataError(
            f"{folder} has catalogues in {', '.join(present)}. Choose one with --target-lang, "
            "or train one model for all with --multilingual."
        )
    catalogues = [i for i, code in enumerate(codes) if code]
    if wanted:  # `de` takes de_DE and de_AT too. `pt_BR` takes pt_PT only if nothing is closer.
        any_region = [i for i in catalogues if languages.same_language(codes[i], wanted)]
        names_region = "-" in languages.tag(wanted)
        catalogues = languages.best_matches(wanted, codes) if names_region else any_region
    others = [i for i, file in enumerate(files) if file.suffix not in _CATALOGUES]
    return [files[i] for i in sorted({*(catalogues if wanted else range(len(files))), *others})]


def _paired(files: list[Input], options: ReadOptions) -> list[Input]:
    """Pair up text files that differ only in their language: x.de, x.en, y.de, y.en, …

    A three-letter ending counts only if a flag names it, since even .png is a language's code.
    """
    wanted = [code for code in (options.source_lang, options.target_lang) if code]
    groups: dict[tuple[Path, str], list[Input]] = {}
    for file in files:
        named = (
            None
            if corpus_reader(file) or format_of(file) != "text"
            else plain_text.named_language(file)
        )
        asked = named and languages.is_among(named.code, wanted)
        if named and (asked or (named.certain and len(wanted) < 2)):
            stem = file.name.name.lower().removesuffix(".txt").rpartition(".")[0]
            groups.setdefault((file.path.parent, stem), []).append(file)
    for group in groups.values():
        if len(group) > 2:
            raise DataError(
                f"{', '.join(map(str, group))} are one text in {len(group)} languages. Choose two "
                "with --source-lang and --target-lang."
            )
    return [file for group in groups.values() if len(group) == 2 for file in group]
