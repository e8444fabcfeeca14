"""Trains the peers and nmt on Multi30k de-en, and times them in turn. Use a quiet machine.

NMT_DATA must have ntrex/newstest2019-ref.deu.txt, for the news.

Models that are already in --work are used again, so remove one to train it anew.
"""

import argparse
import json
import os
import re
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from statistics import median

import sentencepiece
import torch
from measure import NMT, Worker, lines, multi30k, one_core_taken, run, write_lines
from peers import PEERS, install
from tabulate import tabulate

import nmt
from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences
from nmt.fast.arithmetic import Arithmetic


def prepare(work):
    """The corpus, the peers' vocabulary, and their shortlists."""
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
    source, target = (Sentences.of(subwords.encode(x)) for x in sides)
    lexicon, piece = Lexicon.learn(source, target, len(subwords), 20), subwords.id_to_piece
    rows, likely = [], defaultdict(list)
    likely[""] = piece((-target.counts(len(subwords))).argsort()[:300].tolist())
    for i, j in zip(*lexicon.chances.nonzero(), strict=True):
        given, wanted = piece(int(i)), piece(int(lexicon.targets[i, j]))
        rows.append(f"{wanted} {given} {lexicon.chances[i, j]:.6f}")
        likely[given].append(wanted)
    write_lines(work / "lexicon", rows)
    write_lines(work / "vmap.txt", (f"{given}\t{' '.join(x)}" for given, x in likely.items()))


def kept(path, make):
    """What `make` gave, now or in an earlier run."""
    if not path.exists():
        path.write_text(json.dumps(make()))
    return json.loads(path.read_text())


def pace(peer, threads):
    """A short trial, in the faster of the arithmetics that it can train in."""
    offered = Arithmetic.pick(torch.device("cpu"), "auto", False).precision
    choices = {False, offered == "bfloat16" and peer.worker in ("eole", "ctranslate2")}
    trials = {
        x: peer.train(f"{peer.name}-pace", peer.trial_steps, 0.002, threads, x) for x in choices
    }
    bfloat16 = max(trials, key=lambda x: peer.rates(trials[x].log))
    tokens, steps = peer.rates(trials[bfloat16].log)
    return tokens, steps, bfloat16, trials[bfloat16].megabytes


def train_peer(peer, steps, bfloat16, threads):
    """The learning rate is chosen on validation data, in runs a quarter as long."""
    sources, references = multi30k("val")

    def quality(rate):
        peer.train(f"{peer.name}-{rate}", steps // 4, rate, threads, bfloat16)
        with peer.start(f"{peer.name}-{rate}", threads) as worker:
            return nmt.score(worker.translate(sources, 5).output, references).chrf

    def kept_quality(rate):
        return kept(peer.work / f"{peer.name}-{rate}.json", lambda: quality(rate))

    def train():
        rates = peer.learning_rates
        rate = max(rates, key=kept_quality) if len(rates) > 1 else rates[0]
        peer.train(peer.name, steps, rate, threads, bfloat16)
        return rate

    return kept(peer.work / f"{peer.name}.json", train)


def best_choices(peer, threads):
    """For each job, on validation data, each choice in turn takes its fastest value.

    The arithmetic and its library are settled by the first job.
    """

    def seconds(choices, sources, *how):
        with suppress(RuntimeError), peer.start(peer.name, threads, **choices) as worker:
            return min(worker.translate(sources[:512], *how).seconds for _ in range(2))
        return float("inf")  # This processor lacks that arithmetic.

    found, best = {}, {name: values[0] for name, values in peer.choices.items()}
    for job, given in jobs("val").items():
        least = seconds(best, *given)
        for name, values in peer.choices.items():
            settled = found and name in ("arithmetic", "library")
            for value in [] if settled else [x for x in values if x != best[name]]:
                if (taken := seconds(best | {name: value}, *given)) < least:
                    best, least = best | {name: value}, taken
        found[job] = best
    return found


def train_ours(work, budget, threads):
    folder, (minutes, _, size) = work / f"nmt-{budget}", budget.partition("x")
    command = ["train", "--recipe", "multi30k-de-en", "--minutes", minutes, "--out", folder]
    command += ["--model.size", size] * bool(size)
    result = run([*NMT, *command, "--threads", threads], work, threads)
    return {
        "training tokens/s": nmt.Translator.load(folder).results["tokens_per_second"],
        "training seconds": result.seconds,
        "training MB": result.megabytes,
    }


def jobs(split):
    """Each is (sources, beam, whether they come one at a time)."""
    captions = multi30k(split)[0]
    news = lines("ntrex/newstest2019-ref.deu.txt")[split == "val" :: 2]
    long = [line for line in news if len(line.split()) >= 25][:128]
    return {
        "beam 5": (captions, 5, False),
        "beam 1": (captions, 1, False),
        "news, beam 5": (long, 5, False),
        "news, beam 1": (long, 1, False),
        "one at a time": ([line for line in captions if len(line.split()) == 15][:30], 5, True),
    }


def time_all(starts, rounds):
    """`starts[system](job)` gives a worker. After a warm-up they take turns, for the median."""
    rows, references = defaultdict(dict), multi30k("test_2016_flickr")[1]
    for job, (sources, *how) in jobs("test_2016_flickr").items():
        with ExitStack() as stack:
            workers = {}
            for name, start in starts.items():
                started = time.perf_counter()
                workers[name] = stack.enter_context(start(job))
                workers[name].translate(sources[:1], *how)
                rows[name].setdefault("start-up, s", time.perf_counter() - started)
                workers[name].translate(sources[:200], *how)
            answers = [
                {name: worker.translate(sources, *how) for name, worker in workers.items()}
                for _ in range(rounds)
            ]
        for name, last in answers[-1].items():
            row = rows[name]
            row[f"{job}, sentences/s"] = len(sources) / median(x[name].seconds for x in answers)
            row.setdefault("translating MB", last.megabytes)
            if job.startswith("beam"):
                row[f"{job}, BLEU"] = nmt.score(last.output, references).bleu
            elif job.startswith("news"):
                row[f"{job}, words"] = len(" ".join(last.output).split()) / len(sources)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/speed"))
    parser.add_argument("--peers", type=Path, default=Path(".peers"), help="their environment")
    parser.add_argument("--minutes", type=float, default=10, help="each peer's training")
    parser.add_argument(
        "--ours", nargs="+", default=["0.95", "2", "3"], help="minutes, or minutes x size"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--combined", action="store_true", help="add an ensemble and fusion")
    parser.add_argument("--busy", action="store_true", help="time them with one core taken")
    parser.add_argument("--avx2", action="store_true", help="translate with nothing later")
    names = [peer.name for peer in PEERS]
    parser.add_argument("--only", nargs="*", choices=names, default=names[:2], help="peers")
    options = parser.parse_args()
    work, environment, threads = options.work.resolve(), options.peers.resolve(), options.threads
    if options.only:
        install(environment)
    prepare(work)
    rows, starts = defaultdict(dict), {}
    if options.avx2:
        os.environ["WORKERS_AVX2"] = "1"

    def ours(folder, threads=threads, **choices):
        return lambda _: Worker(sys.executable, work, "nmt", folder, threads, choices)

    for budget in options.ours:
        name = f"nmt-{budget}"
        rows[name] = kept(work / f"{name}.json", lambda x=budget: train_ours(work, x, threads))
        starts[name] = ours(name)
    if options.combined:
        *_, first, second = starts
        nmt.train_lm(work / "train.en", work / "lm", kind="ngram", tokenizer=work / first)
        starts |= {"ensemble": ours(second, ensemble=[first]), "fusion": ours(second, lm="lm")}
    if options.busy:
        starts["one thread"] = ours(name, threads=1)
    for peer in (peer(environment, work) for peer in PEERS if peer.name in options.only):
        name = peer.name
        trial = kept(work / f"{name}-pace.json", lambda peer=peer: pace(peer, threads))
        tokens, steps, bfloat16, megabytes = trial
        # It gets the updates that fit the time at that pace, so its start-up is free.
        rate = train_peer(peer, int(steps * 60 * options.minutes), bfloat16, threads)
        rows[name] = {"training tokens/s": tokens, "training seconds": 60 * options.minutes}
        rows[name]["training MB"] = megabytes
        chosen = work / f"{name}-choices{'-avx2' * options.avx2}.json"
        best = kept(chosen, lambda peer=peer: best_choices(peer, threads))
        print(f"{name}: rate {rate}, {best}", flush=True)
        starts[name] = lambda job, x=peer, best=best: x.start(x.name, threads, **best[job])
    with one_core_taken() if options.busy else nullcontext():
        rows = {name: rows[name] | row for name, row in time_all(starts, options.rounds).items()}
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else 'Unknown CPU'}, {threads} threads")
    table = [[key, *(row.get(key) for row in rows.values())] for key in next(iter(rows.values()))]
    print(tabulate(table, ["", *rows], "github", floatfmt=",.1f"))


if __name__ == "__main__":
    main()
