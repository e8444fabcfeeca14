"""Runs the peers and nmt in turn on Multi30k de-en, with the same threads. Use a quiet machine.

Peers' models that are already in --work are used again. Everything else is measured anew, unless
--decode-only keeps all the models of an earlier run.
"""

import argparse
import json
import re
import shutil
from pathlib import Path

import sentencepiece
import torch
from measure import NMT, alone, multi30k, run, timed, write_lines
from peers import PEERS, install
from tabulate import tabulate

import nmt
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences
from nmt.fast.arithmetic import Arithmetic


def prepare(work):
    """The corpus, the peers' vocabulary, and the lexicon for Marian's shortlist."""
    work.mkdir(parents=True, exist_ok=True)
    sides = multi30k("train")
    files = [
        write_lines(work / name, x) for name, x in zip(("train.de", "train.en"), sides, strict=True)
    ]
    if not (work / "sp.model").exists():
        options = {"eos_id": 0, "unk_id": 1, "bos_id": -1, "character_coverage": 1.0}
        sentencepiece.SentencePieceTrainer.train(
            input=files,
            model_prefix=work / "sp",
            vocab_size=4000,
            model_type="bpe",
            minloglevel=2,
            **options,
        )
    subwords = sentencepiece.SentencePieceProcessor(str(work / "sp.model"))
    lexicon = Lexicon.learn(*(Sentences.of(subwords.encode(x)) for x in sides), len(subwords), 20)
    piece = subwords.id_to_piece
    rows = zip(*lexicon.chances.nonzero(), strict=True)
    write_lines(
        work / "lexicon",
        (
            f"{piece(int(lexicon.targets[i, j]))} {piece(int(i))} {lexicon.chances[i, j]:.6f}"
            for i, j in rows
        ),
    )


def fifteen_words(sources):
    return [line for line in sources if len(line.split()) == 15][:30]


def train_peer(peer, minutes, threads):
    """It gets the updates that fit the time at its measured rate, so its start-up is free."""
    choices = [False]
    if (
        peer.name == "eole"
        and Arithmetic.pick(torch.device("cpu"), "auto", False).precision == "bfloat16"
    ):
        choices.append(True)
    trials = {
        x: peer.train(f"{peer.name}-rate", peer.trial_steps, 0.002, threads, x) for x in choices
    }
    bfloat16 = max(trials, key=lambda x: peer.rates(trials[x].log))
    tokens, steps = peer.rates(trials[bfloat16].log)
    for rate in peer.learning_rates:
        folder = f"{peer.name}-{rate}"
        if not (peer.work / folder / "trained").exists():
            peer.train(folder, int(steps * 60 * minutes), rate, threads, bfloat16)
            (peer.work / folder / "trained").touch()
    return {
        "training tokens/s": tokens,
        "training MB": trials[bfloat16].megabytes,
        "minutes": minutes,
    }


def decode_peer(peer, threads):
    folders = [f"{peer.name}-{rate}" for rate in peer.learning_rates]
    (valid, truths), (test, references) = multi30k("val"), multi30k("test_2016_flickr")

    def quality(folder):
        return nmt.score(peer.translate(folder, valid, 5, 64, "fp32", threads)[2], truths).bleu

    folder = max(folders, key=quality) if folders[1:] else folders[0]

    def translate(lines, beam, batch, variant):
        return peer.translate(folder, lines, beam, batch, variant, threads)

    def fastest(lines, batch):
        return min((translate(lines, 5, batch, x)[1], x) for x in peer.variants)

    variant, singles = fastest(valid[:128], 64)[1], fifteen_words(test)
    result, seconds, output = translate(test, 5, 64, variant)
    return {
        "": f"{peer.name} ({folder.rpartition('-')[2]}, {variant})",
        "BLEU": nmt.score(output, references).bleu,
        "beam 5, sentences/s": len(test) / seconds,
        "greedy, sentences/s": len(test) / translate(test, 1, 64, variant)[1],
        "one sentence, ms": 1000 * fastest(singles, 1)[0] / len(singles),
        "start-up, s": translate(test[:1], 5, 64, variant)[0].seconds,
        "translating MB": result.megabytes,
    }


def train_ours(work, minutes, threads):
    folder = work / "nmt"
    shutil.rmtree(folder, ignore_errors=True)
    command = ["train", "--recipe", "multi30k-de-en", "--minutes", minutes, "--out", folder]
    training = run([*NMT, *command, "--threads", threads], work, threads)
    model = nmt.Translator.load(folder)
    print(describe_machine(model, folder, threads), flush=True)
    return {
        "training tokens/s": model.results["tokens_per_second"],
        "training MB": training.megabytes,
        "minutes": minutes,
    }


def decode_ours(work, threads):
    folder, (test, references) = work / "nmt", multi30k("test_2016_flickr")
    model, singles = alone(folder, threads), fifteen_words(test)

    def translate(lines):
        command = [
            "translate",
            folder,
            write_lines(work / "input", lines),
            "-o",
            "output",
            "--no-memory",
        ]
        return run([*NMT, *command, "--threads", threads], work, threads)

    return {
        "": f"nmt ({model.results['seconds']:.0f} s)",
        "BLEU": nmt.score(model.translate(test), references).bleu,
        "beam 5, sentences/s": len(test) / timed(lambda: model.translate(test), 2)[0],
        "greedy, sentences/s": len(test) / timed(lambda: model.translate(test, 1), 1)[0],
        "one sentence, ms": 1000
        * timed(lambda: list(map(model.translate, singles)), 1)[0]
        / len(singles),
        "start-up, s": translate(test[:1]).seconds,
        "translating MB": translate(test).megabytes,
    }


def describe_machine(model, folder, threads):
    """Training costs 6 operations for each weight that a token meets; the optimiser is left out."""
    torch.set_num_threads(threads)
    a, b, out = torch.randn(2048, 256), torch.randn(256, 4000), torch.empty(2048, 4000)
    peak = 2 * 2048 * 256 * 4000 / timed(lambda: torch.mm(a, b, out=out), 20)[0] / 1e9
    stored = model.stored
    encoder, decoder = (
        sum(w.size for name, w in stored.weights.items() if name.startswith(side))
        for side in ("encoder", "decoder")
    )
    request = json.loads((folder / "run.json").read_text())
    softmax = (
        request["training"]["softmax_sample"] or stored.config.vocabulary
    ) * stored.config.size
    weights = encoder / stored.statistics.length_ratio + decoder + softmax
    used = 6 * weights * model.results["tokens_per_second"] / 1e9
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{name[1] if name else 'Unknown CPU'}, {threads} threads. "
        f"Training ({request['arithmetic']}) "
        f"reached {used:.0f} GFLOP/s, {used / peak:.0%} of torch's float32 {peak:.0f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/speed"))
    parser.add_argument("--peers", type=Path, default=Path(".peers"), help="their environment")
    parser.add_argument("--minutes", type=float, default=10, help="each peer's; nmt gets a fifth")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", nargs="*", default=[peer.name for peer in PEERS], help="peers")
    parser.add_argument("--decode-only", action="store_true", help="with the models in --work")
    options = parser.parse_args()
    work, environment = options.work.resolve(), options.peers.resolve()
    if options.only:
        install(environment)
    prepare(work)
    minutes, threads = options.minutes, options.threads
    training = {} if options.decode_only else train_ours(work, minutes / 5, threads)
    rows = [decode_ours(work, threads) | training]
    print(rows[-1], flush=True)
    for peer in (peer(environment, work) for peer in PEERS if peer.name in options.only):
        training = {} if options.decode_only else train_peer(peer, minutes, threads)
        rows.append(decode_peer(peer, threads) | training)
        print(rows[-1], flush=True)
    print(tabulate(rows, "keys", "github", floatfmt=",.1f"))


if __name__ == "__main__":
    main()
