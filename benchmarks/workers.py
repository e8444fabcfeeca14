"""One loaded translator in a process of its own, so that every system is timed in the same way.

Run in the work folder, by the system's own Python: workers.py SYSTEM FOLDER THREADS CHOICES.
Each request is a line of JSON, and so is each answer. The time is from text to text.
"""

import json
import os
import resource
import sys
import time
from functools import partial
from pathlib import Path


def hold_to_avx2(system):
    """Neither nmt nor the libraries under CTranslate2 may use later instructions."""
    if system == "nmt":
        from nmt.fast import loader

        loader.can_run = lambda build, _: build.instructions in ("AVX2", "PORTABLE")
    for name in ("CT2_FORCE_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"):
        os.environ[name] = "AVX2"


def in_subwords(translate):
    import sentencepiece

    subwords = sentencepiece.SentencePieceProcessor("sp.model")

    def whole(lines, beam):
        pieces = subwords.encode(lines, out_type=str, num_threads=1)
        return [subwords.decode(x) for x in translate(pieces, beam)]

    return whole


def for_each_beam(load):
    """These toolkits fix the beam as they load. The warm-up pays for that."""
    loaded = {}

    def translate(lines, beam):
        if beam not in loaded:
            loaded[beam] = load(beam)
        return loaded[beam](lines)

    return translate


def nmt(folder, threads, **options):
    from nmt import Translator

    return partial(Translator.load(folder, threads=threads, **options).translate, memory=False)


def ctranslate2(folder, threads, arithmetic, library, shortlist, parallel, batch):
    if library != "default":
        os.environ["CT2_USE_MKL"] = "1"
    os.environ["CT2_PACKED_GEMM"] = str(int(library == "packed"))
    sys.modules["torch"] = None  # Only its converters need torch, which is slow to import.
    from ctranslate2 import Translator

    Path(folder, "converted/vmap.txt").write_bytes(Path("vmap.txt").read_bytes())
    inter, intra = (threads, 1) if parallel == "batches" else (1, threads)
    model = Translator(
        f"{folder}/converted", compute_type=arithmetic, inter_threads=inter, intra_threads=intra
    )

    def translate(pieces, beam):
        limit = 2 * max(map(len, pieces)) + 10
        options = {"max_batch_size": batch, "use_vmap": shortlist, "max_decoding_length": limit}
        return [x.hypotheses[0] for x in model.translate_batch(pieces, beam_size=beam, **options)]

    return in_subwords(translate)


def eole(folder, threads, arithmetic, batch):
    from eole.config.run import PredictConfig
    from eole.inference_engine import InferenceEnginePY

    def load(beam):
        sizes = {"beam_size": beam, "batch_size": batch, "batch_type": "sents"}
        model = {"model_path": f"{folder}/model", "compute_dtype": arithmetic}
        engine = InferenceEnginePY(PredictConfig(src="unused", **model, **sizes))
        return lambda lines: [best for best, *_ in engine.infer_list(lines)[-1]]

    return for_each_beam(load)


def opennmt(folder, threads, arithmetic, batch):
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    from onmt import opts
    from onmt.inference_engine import InferenceEnginePY
    from onmt.utils.parse import ArgumentParser

    def load(beam):
        parser, model = ArgumentParser(), next(Path(folder).glob("model_step_*.pt"))
        opts.translate_opts(parser)
        flags = f"-model {model} -src unused -beam_size {beam} -batch_size {batch}"
        options = parser.parse_args(f"{flags} -precision {arithmetic}".split())
        ArgumentParser.validate_translate_opts(options)
        ArgumentParser._get_all_transform_translate(options)  # noqa: SLF001
        engine = InferenceEnginePY(options)
        return lambda pieces: [
            best.split() for best, *_ in engine.infer_list([" ".join(x) for x in pieces])[1]
        ]

    return in_subwords(for_each_beam(load))


def marian(folder, threads, shortlist, arithmetic, batch):
    import pymarian

    flags = f"-m {folder}/model.npz -v vocab.spm vocab.spm --cpu-threads {threads} --quiet"
    flags += f" --normalize 1 --mini-batch {batch} --maxi-batch 100 --maxi-batch-sort src"
    flags += " --max-length-factor 2" + " --shortlist lexicon 100 20" * shortlist
    flags += " --optimize --gemm-type packed8" * (arithmetic == "packed8")
    return for_each_beam(lambda beam: pymarian.Translator(f"{flags} -b {beam}").translate)


def main():
    system, folder, threads, choices = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Toolkits print what they like.
    if os.environ.get("WORKERS_AVX2"):
        hold_to_avx2(system)
    translate = globals()[system](folder, int(threads), **json.loads(choices))
    for request in sys.stdin:
        calls, beam = json.loads(request)
        started = time.perf_counter()
        output = [line for lines in calls for line in translate(lines, beam)]
        seconds = time.perf_counter() - started
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(json.dumps([seconds, output, megabytes]), file=answers, flush=True)


if __name__ == "__main__":
    main()
