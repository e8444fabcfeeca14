"""Installs eole, OpenNMT-py and Marian in an environment of their own, and drives them.

Each has 2 + 2 LSTM layers of 256 with attention and the same joint vocabulary of 4,000. Work
happens in one folder that holds train.de, train.en and sp.model.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import sentencepiece
from measure import run

PACKAGES = [
    ["torch==2.13.0", "eole==0.6.4", "aiohttp", "pymarian==1.12.42"],
    ["configargparse", "ctranslate2", "pyonmttok", "flask", "waitress", "spacy"],
    ["--no-deps", "OpenNMT-py==3.5.1"],  # It pins an old torch, but runs on this one.
]


def install(environment: Path) -> None:
    if not (environment / "bin/onmt_train").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        for packages in PACKAGES:
            subprocess.run([environment / "bin/pip", "install", "-q", *packages], check=True)


class Peer:
    """`variants` are ways to decode; the benchmark keeps the fastest, and the best rate."""

    name: str
    variants: tuple[str, ...]
    learning_rates: tuple[float, ...]
    trial_steps = 80

    def __init__(self, environment: Path, work: Path):
        self.bin, self.work = environment / "bin", work

    def configure(self, folder, settings):
        (self.work / folder).mkdir(exist_ok=True)
        path = self.work / folder / "settings.yaml"
        path.write_text(json.dumps(settings))
        return path


class Onmt(Peer):
    """What OpenNMT-py and its successor share."""

    def data(self, folder):
        return {
            "save_data": f"{folder}/data",
            "src_vocab": f"{folder}/vocab",
            "share_vocab": True,
            "overwrite": True,
            "seed": 1,
            "report_every": 20,
            "data": {"corpus_1": {"path_src": "train.de", "path_tgt": "train.en"}},
            "transforms": ["sentencepiece"],
        }

    def schedule(self, steps, rate):
        """Adam at a constant rate, which halves five times over the last 40% of the steps."""
        return {
            "num_workers": 0,
            "dropout": [0.1],
            "optim": "adam",
            "learning_rate": rate,
            "label_smoothing": 0.1,
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": 1280,
            "bucket_size": 29000,
            "train_steps": steps,
            "start_decay_steps": steps * 6 // 10,
            "decay_steps": max(1, steps // 12),
            "save_checkpoint_steps": steps,
        }

    def rates(self, log):
        """Target tokens a second and steps a second, without the first report's warm-up."""
        reports = re.findall(r"bsz: *\d+/ *(\d+)/ *\d+; *\d+/ *(\d+) tok/s", log)[1:]
        tokens = sum(int(size) for size, _ in reports)
        seconds = sum(int(size) / int(rate) for size, rate in reports)
        return tokens / seconds, len(reports) / seconds

    def decode(self, command, threads):
        result = run(command, self.work, threads, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1")
        seconds = float(
            re.search(r"(?:Total \w+ time|including all) \(s\): ([\d.]+)", result.log)[1]
        )
        return result, seconds, (self.work / "output").read_text().splitlines()


class Eole(Onmt):
    name = "eole"
    variants = ("fp32", "bf16")  # Its int8 fails on start.
    learning_rates = (0.002,)

    def train(self, folder, steps, rate, threads, bfloat16):
        pieces = {"src_subword_model": "sp.model", "tgt_subword_model": "sp.model"}
        settings = self.data(folder) | {
            "transforms_configs": {"sentencepiece": pieces},
            "model": {
                "architecture": "custom",  # "rnn" would force a one-way encoder.
                "layers": 2,
                "hidden_size": 256,
                "embeddings": {"word_vec_size": 256},
                "encoder": {"encoder_type": "brnn"},
                "decoder": {"decoder_type": "rnn", "bidirectional_encoder": True},
            },
            "training": self.schedule(steps, rate)
            | {"model_path": f"{folder}/model", "compute_dtype": "bf16" if bfloat16 else "fp32"},
        }
        path = self.configure(folder, settings)
        run([self.bin / "eole", "build_vocab", "-config", path, "-n_sample", -1], self.work, 1)
        return run([self.bin / "eole", "train", "-config", path], self.work, threads)

    def translate(self, folder, lines, beam, batch, variant, threads):
        (self.work / "input").write_text("\n".join(lines) + "\n")
        command = [self.bin / "eole", "predict", "--model_path", f"{folder}/model"]
        command += ["--src", "input", "--output", "output", "--beam_size", beam, "--report_time"]
        command += ["--batch_size", batch, "--batch_type", "sents", "--compute_dtype", variant]
        return self.decode(command, threads)


class OpenNmt(Onmt):
    name = "OpenNMT-py"
    variants = ("fp32", "int8")
    learning_rates = (0.001, 0.003)

    def train(self, folder, steps, rate, threads, bfloat16):
        settings = self.data(folder) | self.schedule(steps, rate)
        settings |= {
            "src_subword_model": "sp.model",
            "tgt_subword_model": "sp.model",
            "save_model": f"{folder}/model",
            "encoder_type": "brnn",
            "decoder_type": "rnn",
            "rnn_type": "LSTM",
            "layers": 2,
            "hidden_size": 256,
            "word_vec_size": 256,
        }
        path = self.configure(folder, settings)
        run([self.bin / "onmt_build_vocab", "-config", path, "-n_sample", -1], self.work, 1)
        return run([self.bin / "onmt_train", "-config", path], self.work, threads)

    def translate(self, folder, lines, beam, batch, variant, threads):
        subwords = sentencepiece.SentencePieceProcessor(str(self.work / "sp.model"))
        cut = subwords.encode(lines, out_type=str)
        (self.work / "input").write_text("".join(" ".join(line) + "\n" for line in cut))
        model = next((self.work / folder).glob("model_step_*.pt"))
        command = [self.bin / "onmt_translate", "-model", model, "-src", "input", "-report_time"]
        command += ["-output", "output", "-beam_size", beam, "-batch_size", batch]
        result, seconds, output = self.decode([*command, "-precision", variant], threads)
        return result, seconds, [subwords.decode(line.split()) for line in output]


MARIAN_TRANSLATE = """
import sys, time, pymarian
translator = pymarian.Translator(sys.argv[1])
lines = open("input").read().splitlines()
translator.translate(lines[:2])
started = time.perf_counter()
output = [translator.translate(x) for x in lines] if sys.argv[2] == "1" else translator.translate(lines)
print("Seconds:", time.perf_counter() - started)
open("output", "w").write("\\n".join(output) + "\\n")
"""  # noqa: E501


class Marian(Peer):
    name = "Marian"
    variants = ("fp32", "shortlist", "shortlist and int8")
    learning_rates = (0.002,)
    trial_steps = 18

    def train(self, folder, steps, rate, threads, bfloat16):
        (self.work / "vocab.spm").write_bytes((self.work / "sp.model").read_bytes())
        settings = {
            "model": f"{folder}/model.npz",
            "no-reload": True,
            "train-sets": ["train.de", "train.en"],
            "vocabs": ["vocab.spm", "vocab.spm"],
            "seed": 1,
            "cpu-threads": threads,
            "type": "s2s",
            "enc-type": "bidirectional",
            "enc-cell": "lstm",
            "dec-cell": "lstm",
            "enc-depth": 2,
            "dec-depth": 2,
            "dim-emb": 256,
            "dim-rnn": 256,
            "skip": True,
            "layer-normalization": True,
            "tied-embeddings-all": True,
            "dropout-rnn": 0.1,
            "label-smoothing": 0.1,
            "cost-type": "ce-mean-words",
            "learn-rate": rate,
            "lr-warmup": steps // 10,
            "mini-batch": 64,
            "maxi-batch": 100,
            "max-length": 100,
            "disp-freq": 6,
            "after": f"{steps}u",
        }
        script = (
            f"import pymarian; pymarian.Trainer('-c {self.configure(folder, settings)}').train()"
        )
        return run([self.bin / "python", "-c", script], self.work, 1)

    def rates(self, log):
        reports = re.findall(r"Time ([\d.]+)s : ([\d.]+) words/s", log)[1:]
        seconds = sum(float(time) for time, _ in reports)
        tokens = sum(float(time) * float(rate) for time, rate in reports)
        return tokens / seconds, 6 * len(reports) / seconds

    def translate(self, folder, lines, beam, batch, variant, threads):
        (self.work / "input").write_text("\n".join(lines) + "\n")
        flags = f"-m {folder}/model.npz -v vocab.spm vocab.spm --cpu-threads {threads} --quiet"
        flags += f" --beam-size {beam} --normalize 1 --mini-batch {min(batch, 32)}"
        flags += " --maxi-batch 100 --maxi-batch-sort src --max-length-factor 2"
        if "shortlist" in variant:
            flags += " --shortlist lexicon 100 20"
        if "int8" in variant:
            flags += " --optimize --gemm-type packed8"
        result = run([self.bin / "python", "-c", MARIAN_TRANSLATE, flags, batch], self.work, 1)
        seconds = float(re.search(r"Seconds: ([\d.]+)", result.log)[1])
        return result, seconds, (self.work / "output").read_text().splitlines()


PEERS = (Eole, OpenNmt, Marian)
