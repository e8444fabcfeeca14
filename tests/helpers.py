import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

import nmt
from nmt.cli.main import parser
from nmt.config import ModelConfig
from nmt.corpus.convention_learning import learn_from
from nmt.corpus.demo_corpus import synthetic_pairs
from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import ApprovedPair, Direction, Message, Sentences, Translation
from nmt.fast import builds, compiled_search, loader
from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.inline_codes import split
from nmt.formats.readers import document_reader
from nmt.inference.files import content as file_content
from nmt.inference.runtime import build_pipeline
from nmt.memory import storage
from nmt.models.seq2seq import Seq2Seq
from nmt.search.rules import Hypothesis, Rules
from nmt.store.translation_model import CorpusStatistics, DirectionProfile
from nmt.text.blocks import SegmentOptions
from nmt.text.subwords import Subwords
from nmt.text.symbols import INLINE_CLOSINGS, INLINE_MARKS, INLINE_OPENINGS, INLINE_WORDS, one_of

CASES = Path(__file__).with_name("cases")
NMT = [sys.executable, "-m", "nmt"]
PAIRS = synthetic_pairs(3000)
GERMAN, ENGLISH = map(list, zip(*PAIRS, strict=True))
NO_SHORTCUTS = compiled_search.Shortcuts(1.0, math.inf, math.inf)
DE_EN = ReadOptions("de", "en")
HOSTILE = r"""@x <b>*a*</b> [b](c) `d` &amp; "e" 'f' \n | _g_ ]]> <!-- http:h #"""
TINY = {"size": 16, "layers": 1}
SWITCHES = ("bidirectional", "reverse_source", "feed_summary", "separate_weights", "attention")


def commands(command=None, name=""):
    """Each command's parser, by its name."""
    found = {name.strip(): command or parser()}
    for action in found[name.strip()]._actions:  # noqa: SLF001
        for word, inner in action.choices.items() if isinstance(action.choices, dict) else ():
            found |= commands(inner, f"{name} {word}")
    return found


def write_lines(path, lines):
    Path(path).write_bytes("".join(line + "\n" for line in lines).encode())
    return path


def write_pairs(stem, pairs):
    sides = zip(("de", "en"), zip(*pairs, strict=True), strict=True)
    return [write_lines(stem.with_suffix(f".{language}"), side) for language, side in sides]


def network(**settings):
    torch.manual_seed(0)
    return Seq2Seq(ModelConfig.of({"size": 16, "vocabulary": 300}, settings)).eval()


def weights_of(model):
    return {name: weight.numpy() for name, weight in model.state_dict().items()}


def runnable(library):
    """Each build of it that this processor can run."""
    processor = loader.library(builds.of_library("processor")[0])
    return [build for build in builds.of_library(library) if loader.can_run(build, processor)]


def compiled(
    *models, library=None, rules=None, shortcuts=NO_SHORTCUTS, threads=2, counts=None, **fusion
):
    """With no lexicon, a shortlist has the first 300 tokens and the source's."""
    size = models[0].config.vocabulary
    lexicon = Lexicon(np.zeros((size, 1), np.uint16), np.zeros((size, 1)))
    members = compiled_search.Members(
        [(model.config, weights_of(model)) for model in models], **fusion
    )
    kernels = library or loader.load("search")
    rules = rules or Rules([0, 1, 2])
    return compiled_search.CompiledSearch(
        kernels,
        members,
        lexicon,
        np.ones(size) if counts is None else counts,
        rules,
        threads,
        shortcuts,
    )


def hypothesis_of(tokens, log_prob=-1.0):
    return Hypothesis(tokens, log_prob, log_prob / (len(tokens) + 1))


def echo(sources, beam, nbest, *_):
    """A search that translates nothing."""
    return [[hypothesis_of(list(source))] for source in sources]


def with_search(translator, search):
    """The translator's text handling, around another search."""
    engine = replace(translator.engine())
    vars(engine)["search"] = search
    return replace(translator, engines=(engine,))


def answering(translator, *outputs):
    """With a search that gives these outputs for any source, as many as are asked for."""
    encode = translator.engine().subwords.encode
    found = [hypothesis_of(encode(text), -1.0 - i) for i, text in enumerate(outputs)]
    return with_search(translator, lambda sources, beam, nbest, *_: [found[:nbest]] * len(sources))


def echoing(pairs, direction=Direction()):
    """The pipeline that a corpus of these pairs gets, around a search that translates nothing."""
    subwords = Subwords.learn([side for pair in pairs for side in pair], 400, joiners=True)
    known, conventions = learn_from(pairs, subwords.alphabet)
    sides = (Sentences.of(subwords.encode_all(side)) for side in zip(*pairs, strict=True))
    lexicon, counts = Lexicon.learn(*sides, len(subwords), 4), np.ones(len(subwords), int)
    profile = DirectionProfile(
        direction, CorpusStatistics(longest=200), known, conventions, lexicon, counts
    )
    return build_pipeline(subwords, profile, echo)


def translate_bytes(translator, content, name, *options):
    return file_content.translate_bytes(translator.engine(), content, name, *options)


def run_pipeline(pipeline, texts, **options):
    """The best translation of each text."""
    found = pipeline.translate(list(map(Message, texts)), 1, 1, SegmentOptions(**options))
    return [best.text for (best,) in found]


def scrambler(subwords, seed):
    """A search as bad as can be: words and slots are shuffled, lost, repeated and made up."""
    rng = random.Random(seed)
    junk = [
        subwords.encode(x) for x in ("%", "%s", "{", "}", "{0}", "'", "$x", "~", "#", "<b>", "|")
    ]

    def hypothesis(source):
        tokens = [token for token in source if rng.random() < 0.8] or list(source)
        rng.shuffle(tokens)
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(tokens) + 1)
            tokens[at:at] = rng.choice(junk)[rng.randrange(2) :]
        return hypothesis_of(tokens)

    return lambda sources, beam, nbest, *_: [[hypothesis(source)] for source in sources]


def opened(name, content=None, options=DE_EN):
    """A document with this content, or else the case of this name."""
    content = (CASES / name).read_bytes() if content is None else content
    file = Input(Path(name), content=content.encode() if isinstance(content, str) else content)
    return document_reader(file)(file, options)


def rewritten(name, content=None, change=str.upper, options=DE_EN):
    """A document with `change` in the place of a translator."""
    document = opened(name, content, options)
    output = document.render([Translation(change(x.text)) for x in document.segments()])
    return output if name.endswith(".docx") else output.decode()


def prose(name, content=None, options=DE_EN):
    """What a translator is given, with ( and ) for a pair of codes, | for a mark, _ for a word."""
    kinds = zip((INLINE_OPENINGS, INLINE_CLOSINGS, INLINE_MARKS, INLINE_WORDS), "()|_", strict=True)
    texts = [message.text for message in opened(name, content, options).segments()]
    for codes, sign in kinds:
        texts = [re.sub(one_of(codes), sign, text) for text in texts]
    return texts


def hostile(text):
    """A translation that has its source's codes, and between them what looks like markup."""
    parts = enumerate(split(text))
    return "".join(x if i % 2 else re.sub(r"\S.*", lambda _: HOSTILE, x) for i, x in parts)


def check_with_gettext(text, check="--check"):
    if not shutil.which("msgfmt") and not os.environ.get("CI"):
        pytest.skip("gettext is not installed")
    command = ["msgfmt", check, "--use-fuzzy", "-o", "-", "-"]
    result = subprocess.run(command, input=text.encode(), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def with_corpus(folder, *pairs, held_out=()):
    """The translator in this folder, given a corpus of these pairs."""
    translator = nmt.Translator.load(folder)
    rows = [(ApprovedPair(*pair), 1, pair in held_out) for pair in pairs]
    with translator.engine().memory.files.writing_corpus(0) as store:
        storage.add_corpus(store, rows)
    return translator


def sibling(folder):
    return Path(f"{folder}.corpus")


def weights(folder):
    return safetensors.numpy.load_file(folder / "weights.safetensors")


def same_weights(first, second, tolerance=0.0):
    a, b = weights(first), weights(second)
    return a.keys() == b.keys() and all(np.allclose(a[k], b[k], 0, tolerance) for k in a)


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}


def records(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]
