"""Installs the peers in an environment of their own, and trains them. workers.py runs them.

All have the same joint vocabulary of 4,000, and the RNNs have 2 + 2 LSTM layers of 256 with
attention. Work happens in one folder that holds train.de, train.en and sp.model.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from measure import Worker, run

PACKAGES = [
    ["torch==2.13.0", "eole==0.6.4", "ctranslate2==4.9.5", "aiohttp", "pymarian==1.12.42"],
    ["configargparse", "pyonmttok", "flask", "waitress", "spacy"],
    ["--no-deps", "OpenNMT-py==3.5.1"],  # It pins an old torch, but runs on this one.
]


def install(environment: Path) -> None:
    if not (environment / "bin/eole").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        for packages in PACKAGES:
            subprocess.run([environment / "bin/pip", "install", "-q", *packages], check=True)


class Peer:
    """`choices` are those of its `worker`. The benchmark keeps the fastest, and the best rate."""

    name: str
    worker: str
    choices: dict[str, list]
    learning_rates = (0.001, 0.002, 0.004)
    trial_steps = 60

    def __init__(self, environment: Path, work: Path):
        self.bin, self.work = environment / "bin", work

    def start(self, folder, threads, **chosen):
        """A worker, with the first of each choice that is not given."""
        choices = {name: values[0] for name, values in self.choices.items()} | chosen
        return Worker(self.bin / "python", self.work, self.worker, folder, threads, choices)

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


class Eole(Onmt):
    name, worker = "eole-rnn", "eole"
    choices = {"arithmetic": ["fp32", "bf16"], "batch": [64, 256]}  # Its int8 fails on start.
    model = {
        "architecture": "custom",  # "rnn" would force a one-way encoder.
        "layers": 2,
        "hidden_size": 256,
        "embeddings": {"word_vec_size": 256},
        "encoder": {"encoder_type": "brnn"},
        "decoder": {"decoder_type": "rnn", "bidirectional_encoder": True},
    }

    def train(self, folder, steps, rate, threads, bfloat16):
        pieces = {"src_subword_model": "sp.model", "tgt_subword_model": "sp.model"}
        settings = self.data(folder) | {
            "transforms_configs": {"sentencepiece": pieces},
            "model": self.model,
            "training": self.schedule(steps, rate)
            | {"model_path": f"{folder}/model", "compute_dtype": "bf16" if bfloat16 else "fp32"},
        }
        path = self.configure(folder, settings)
        run([self.bin / "eole", "build_vocab", "-config", path, "-n_sample", -1], self.work, 1)
        return run([self.bin / "eole", "train", "-config", path], self.work, threads)


def transformer(encoder_layers, decoder_layers, size, feed_forward):
    return {
        "architecture": "transformer",
        "hidden_size": size,
        "heads": 4,
        "transformer_ff": feed_forward,
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": size, "position_encoding_type": "SinusoidalInterleaved"},
        "encoder": {"layers": encoder_layers},
        "decoder": {"layers": decoder_layers},
    }


class DeepTransformer(Eole):
    """Trained by eole, and converted for CTranslate2."""

    name, worker = "transformer-4-4", "ctranslate2"
    model = transformer(4, 4, 128, 256)
    learning_rates = (0.002,)  # On validation data, it beats half as much and twice as much.
    choices = {
        "arithmetic": ["int8", "int16", "float32"],
        "library": ["default", "mkl", "packed"],
        "shortlist": [False, True],
        "parallel": ["batches", "products"],
        "batch": [64, 32, 128],
    }

    def schedule(self, steps, rate):
        """A warm-up, and then a cosine. Xavier's start leaves the embeddings too weak for so short
        a run, and dropout only slows it.
        """
        return super().schedule(steps, rate) | {
            "decay_method": "cosine",
            "warmup_steps": max(1, steps // 5),
            "adam_beta2": 0.98,
            "param_init_method": "normal",
            "param_init": 0.04,
            "dropout": [0.0],
            "attention_dropout": [0.0],
        }

    def train(self, folder, steps, rate, threads, bfloat16):
        result = super().train(folder, steps, rate, threads, bfloat16)
        command = [self.bin / "python", "-m", "ctranslate2.converters.eole_ct2", "--force"]
        command += ["--model_path", f"{folder}/model", "--output_dir", f"{folder}/converted"]
        run(command, self.work, 1)
        return result


class WideTransformer(DeepTransformer):
    name = "transformer-3-1"
    model = transformer(3, 1, 256, 512)
    learning_rates = (0.001,)  # Likewise.


class OpenNmt(Onmt):
    name = worker = "opennmt"
    choices = {"arithmetic": ["fp32", "int8"], "batch": [64, 256]}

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


class Marian(Peer):
    name = worker = "marian"
    choices = {"shortlist": [False, True], "arithmetic": ["float32", "packed8"], "batch": [32, 64]}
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


PEERS = (DeepTransformer, WideTransformer, Eole, OpenNmt, Marian)
