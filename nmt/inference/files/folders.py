"""Plans the translation of a folder: which files are translated or copied, and where they go."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nmt.datatypes import Direction
from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats.app_strings.string_pairs import locale_of, named_for
from nmt.formats.base import ReadOptions, Site
from nmt.formats.folders import catalogue_language, files_in, is_android_resource
from nmt.formats.plain_text import named_language
from nmt.formats.prose.anchors import links_in
from nmt.formats.readers import PROSE, format_of
from nmt.formats.splicing import whole_text
from nmt.inference.files.content import FileOptions
from nmt.text import languages

_PAGES = ("markdown", "mdx", "html")
_SITE_FILE = re.compile(
    r"mkdocs\.ya?ml|hugo\.\w+|_config\.ya?ml|docusaurus\.config\.\w+|\.vitepress"
)
_LEVELS = 3  # A site's settings are looked for in so many folders, from a page's folder up.


class Task(NamedTuple):
    source: Path
    target: Path
    site: Site = Site()
    is_copied: bool = False


class Plan(NamedTuple):
    tasks: list[Task]
    skipped: list[Path]


def plan(folder: Path, output: Path, options: FileOptions, allowed: Sequence[Direction]) -> Plan:
    """A site keeps all its other files, and any other folder those that its pages link to."""
    present, out = files_in(folder), output.resolve()
    if folder.resolve() in out.parents:  # What an earlier run wrote there is no input.
        present = [path for path in present if out not in path.resolve().parents]
    files = [Input(path, options.encoding) for path in present]
    settings = None if options.format else site_settings(folder)
    wanted = [x for x in files if options.format or _is_wanted(x, options.reading, allowed)]
    if settings and any(format_of(file) in _PAGES for file in wanted):
        wanted = [x for x in wanted if format_of(x) not in ("text", "csv", "tsv")]
    else:
        settings = None
    if not wanted:
        raise DataError(
            f"{folder} holds nothing for this model to translate: no document or .txt file in its "
            "languages."
        )
    anchors, linked = _links(wanted)
    tasks = [
        Task(
            x.path,
            _target(x, output / x.path.relative_to(folder), output, options.reading),
            Site(frozenset(anchors[_page_name(x.path)]), takes_ids(settings)),
        )
        for x in wanted
    ]
    others = sorted(set(present) - {file.path for file in wanted})
    for path in others:
        if path.name in linked or (settings and format_of(Input(path)) not in _PAGES):
            tasks.append(Task(path, output / path.relative_to(folder), is_copied=True))
    if {task.target.resolve() for task in tasks} & {path.resolve() for path in present}:
        raise ConfigError(f"The output {output} is also an input. Choose another folder.")
    return Plan(tasks, sorted(set(others) - {task.source for task in tasks}))


def site_settings(folder: Path) -> Path | None:
    """The settings of the documentation site that this folder belongs to, if there is one."""
    folder = folder.resolve()
    for above in (folder, *folder.parents)[:_LEVELS]:
        with suppress(OSError):
            if found := [path for path in above.iterdir() if _SITE_FILE.fullmatch(path.name)]:
                return min(found)
    return None


def takes_ids(settings: Path | None) -> bool:
    """Does the site read `{#anchor}` after a heading? MkDocs needs an extension for that."""
    if settings is None or not settings.name.startswith("mkdocs"):
        return settings is not None
    return re.search(rb"(?m)^[^#\n]*attr_list", settings.read_bytes()) is not None


def _links(files: Sequence[Input]) -> tuple[dict[str, set[str]], set[str]]:
    """The anchors that are linked to, by the name of their page, and all linked files' names."""
    anchors, names = defaultdict(set), set()
    for file in (file for file in files if format_of(file) in _PAGES):
        with suppress(DataError):  # Translating it will name the fault.
            for path, anchor in links_in(whole_text(file)):
                names.add(PurePosixPath(path).name)
                if path and anchor:
                    anchors[_page_name(Path(file.path.parent, path))].add(anchor)
    return anchors, names


def _page_name(path: Path) -> str:
    """The last name in a page's address: `setup` for setup.md, setup/index.md and setup/."""
    path = path.resolve()
    name = path.stem if path.suffix in (".md", ".mdx", ".markdown", ".html") else path.name
    return (path.parent.name if name.lower() in ("index", "_index", "readme") else name).lower()


def _target(file: Input, same_place: Path, output: Path, options: ReadOptions) -> Path:
    """Android and Flutter go by a file's name. JSON takes the target's name if that is there."""
    if format_of(file) not in ("json", "android") or not options.target_lang:
        return same_place
    renamed = output / named_for(same_place.relative_to(output), options.target_lang)
    return renamed if file.suffix != ".json" or renamed.exists() else same_place


def _is_wanted(file: Input, options: ReadOptions, allowed: Sequence[Direction]) -> bool:
    format_name, (source_lang, target_lang) = format_of(file), options.direction
    if format_name == "po":
        declared = catalogue_language(file)
        return not (declared and target_lang) or languages.same_language(declared, target_lang)
    if format_name == "text":
        named = named_language(file)
        sources = [source_lang or direction.source for direction in allowed]
        if named and languages.is_among(named.code, sources):
            return True
        return file.suffix == ".txt" and not (named and named.certain and any(sources))
    in_path = locale_of(file, options).language
    is_source = languages.same_language(in_path, source_lang or in_path)
    if languages.same_language(in_path, target_lang) and not (source_lang and is_source):
        return format_name not in (*PROSE, "android", "json")  # It has been translated already.
    if format_name == "android":
        return is_android_resource(file) and (is_source or in_path == "")
    return is_source if format_name == "json" else True  # Most JSON is not text for people.
