"""All that is known of older releases' folders. They are upgraded as they are read, never on disk.

| Format     | Lacks |
| 1          | conventions.json, search.json, and the vocabulary's checksum |
| 1, early 2 | `share_spelling` among a run's settings |
| 1, 2       | the list of `directions` in results and logs, if there is one direction |
| 1, 2       | `join_rate` among a run's settings |
| 2          | notations in conventions.json, and `costs` and `calibration` in search.json |
| 1, 2       | `multi_step`, `copying` and `readout` in a translator's shape |
| 1, 2       | an `id`, and a sibling folder: see corpus_folder.py, and memory/version_1.py |
"""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from nmt.corpus.convention_learning import ENDINGS, learn_conventions, learn_notations
from nmt.datatypes import Pair
from nmt.search.ranking import A_LITTLE_SHORT, FAR_TOO_SHORT, Ranking
from nmt.store.raw_folder import (
    CARD,
    CONVENTIONS,
    FORMAT,
    LOG,
    OUTPUTS,
    REQUEST,
    RESULTS,
    SEARCH,
    SHORTLIST,
    TOKENIZER,
    WEIGHTS,
    WORDS,
    RawFolder,
    is_kind,
)
from nmt.text.casing import Casing
from nmt.text.conventions import Conventions
from nmt.text.known_words import KnownWords
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize
from nmt.tokens import EOS, FIRST_PIECE

# Stands in a recorded command for data that came from Python, and so has no file name.
FROM_PYTHON = "PAIRS_FROM_PYTHON"

# So many validation pairs are enough to learn conventions from, and keep loading quick.
_VALIDATION_PAIRS = 300


def read_json(folder: RawFolder, name: str) -> Any:
    """A JSON file of the folder, as today's release would have written it."""
    if name in (CONVENTIONS, SEARCH) and folder.read_json(CARD)["format"] == 1:
        if name == CONVENTIONS:
            return _conventions_of_format_1(folder).as_dict()
        return {"costs": {}, "calibration": {}}
    value = folder.read_json(name)
    if name == CARD and value.get("kind") == "translation" and value["format"] <= FORMAT:
        value["model"] = {"multi_step": False, "copying": False, "readout": "tanh"} | value["model"]
    if name == CARD and value["format"] == 1:
        return {"vocabulary_crc32": None} | value
    if is_kind(name, SEARCH) and "costs" not in value:
        return _search_of_release_0_1(folder, name, value)
    if is_kind(name, CONVENTIONS) and "quotes" not in value:
        learned = learn_notations(_validation_pairs(folder, name), Conventions())
        return learned.as_dict() | value
    if name == REQUEST and "training" in value:
        return value | {"training": {"share_spelling": False, "join_rate": 0.0} | value["training"]}
    if name == RESULTS:
        return _with_directions(folder, [value], ("pairs", "memory", "valid", "test", "init"))[0]
    return value


def read_records(folder: RawFolder, name: str) -> list[dict[str, Any]]:
    """A JSON Lines file of the folder, as today's release would have written it."""
    records = folder.read_records(name)
    if name == LOG:
        return _with_directions(folder, records, ("perplexity", "bleu", "chrf"))
    return records


def model_id(folder: RawFolder) -> str:
    """A model that has no id is known by its subwords and by the start of its weights."""
    digest = hashlib.sha256()
    for name in filter(folder.has, (TOKENIZER, WEIGHTS)):
        with folder.reading(name) as path, path.open("rb") as file:
            digest.update(file.read(1 << 18))
    return digest.hexdigest()[:32]


def identity_of_run(folder: RawFolder, command: str, identity: Mapping[str, Any]) -> dict[str, Any]:
    """The identity that a folder's run was begun with, to compare with that of a new command.

    Settings that its release did not have count as equal. An older format's release may also have
    read the same files differently. So if the very same command resumes its run, the fingerprints
    of the data count as equal too.
    """
    request = folder.read_json(REQUEST)
    recorded = dict(identity) | request["asked"]
    same_command = sorted(request["command"].split()) == sorted(command.split())
    resumed = same_command and FROM_PYTHON not in command and not folder.has(RESULTS)
    if resumed and folder.read_json(CARD)["format"] < FORMAT:
        recorded |= {key: value for key, value in identity.items() if key.endswith(" data")}
    return recorded


def _validation_pairs(folder: RawFolder, name: str) -> list[Pair]:
    """The pairs that the folder keeps of the direction that has the file of this name."""
    stem, ending = OUTPUTS["valid"].split(".")
    return folder.read_pairs(".".join([stem, *name.split(".")[1:-1], ending]))


def _search_of_release_0_1(folder: RawFolder, name: str, value: dict[str, Any]) -> dict[str, Any]:
    """Its confidence meant something else, and is left out, to be fitted again when it is needed.

    If its training found the outputs too short, it had a ranking, or translated in parts if they
    were far too short. It then gets the costs that are typical of such a model. Any other gets
    none, and so goes on choosing the translations that it chose.
    """
    costs = Ranking()
    if (value["ranking"] or value.get("parts")) and (pairs := _validation_pairs(folder, name)):
        subwords = Subwords((folder.path / TOKENIZER).read_bytes())
        tokens = sum(len(subwords.encode(normalize(source))) for source, _ in pairs)
        characters = sum(len(target) + 1 for _, target in pairs) / max(1, tokens)
        costs = FAR_TOO_SHORT if value.get("parts") else A_LITTLE_SHORT
        costs = replace(costs, characters=costs.characters * characters)
    return {"costs": asdict(costs), "calibration": {}}


def _with_directions(
    folder: RawFolder, records: list[dict[str, Any]], keys: tuple[str, ...]
) -> list[dict[str, Any]]:
    """Give a translator's records the list of directions, made from these of their keys."""
    if all("directions" in record for record in records):
        return records
    card = folder.read_json(CARD)
    if card["kind"] != "translation":
        return records
    languages = {key: card[key] for key in ("source_lang", "target_lang")}
    return [
        record | {"directions": [languages | {key: record[key] for key in keys if key in record}]}
        for record in records
    ]


def _conventions_of_format_1(folder: RawFolder) -> Conventions:
    """Learn conventions from what the folder keeps of its corpus."""
    subwords = Subwords((folder.path / TOKENIZER).read_bytes())
    shortlist, word_list = folder.read_arrays(SHORTLIST), folder.read_json(WORDS)
    counts, words = shortlist["counts"], list(map(str, word_list["words"]))

    # A synthetic target text has each subword a number of times that grows with its count.
    copies = np.minimum(counts, 1 + counts * 20_000 // counts.sum())[FIRST_PIECE:].tolist()
    targets = "".join(x * n for x, n in zip(subwords.pieces[FIRST_PIECE:], copies, strict=True))
    # The word list has each word in its usual case, so it may well have no capitals.
    source_casing = replace(Casing.learn(" ".join(words)), only_lower=())
    conventions = Conventions(source_casing=source_casing, target_casing=Casing.learn(targets))

    pairs = _validation_pairs(folder, CONVENTIONS)[:_VALIDATION_PAIRS]
    known = KnownWords(words, bool(word_list["capital_nouns"]), source_casing)
    conventions = learn_conventions(pairs, known, subwords.alphabet, conventions)
    return _with_full_stop(conventions, subwords, shortlist["targets"], counts)


def _with_full_stop(
    conventions: Conventions, subwords: Subwords, likely_targets: np.ndarray, counts: np.ndarray
) -> Conventions:
    """A format 1 model whose sentences all ended in a full stop must be shown one in each input."""
    seen = dict.fromkeys(ENDINGS | {"."}, 0)
    for piece, count in zip(subwords.pieces, counts.tolist(), strict=True):
        if piece[-1] in seen:
            seen[piece[-1]] += count
    stop = subwords.pieces.index(".") if "." in subwords.pieces else None
    sentences = counts[EOS]
    if (
        stop is None
        or stop not in likely_targets[stop, :3]
        or sum(seen[mark] for mark in ".?!") < 0.9 * sentences
    ):
        return conventions
    # The counts don't tell how many commas and colons ended a sentence, so all count as rare.
    rare = {mark for mark in "?!" if seen[mark] < 0.002 * sentences} | {"", *"…:;,."}
    return replace(conventions, rare_endings=frozenset(rare), stop=".")
