"""Breaks each part of the kernels on purpose, and requires that the kernels' tests notice.

Each fault is compiled, which takes seconds, so `make test-slow` runs these.
"""

import shutil
from dataclasses import replace

import kernel_checks as checks
import pytest
import torch
from helpers import runnable

from nmt.fast import builds
from nmt.fast.arithmetic import Arithmetic
from nmt.fast.autograd_functions import Kernels
from nmt.fast.bindings import Library

# For each part: its file, some of its code, and what takes that code's place.
SEARCH_FAULTS = {
    "query": ("decoder.h", "project(m->queries + depth,", "project(m->queries,"),
    "upper attention": ("decoder.h", "if (depth < m->attention)", "if (!depth && m->attention)"),
    "attended layer": ("decoder.h", "depth == m->attention - 1", "depth == 0"),
    "readout's tanh": ("decoder.h", "m->squash && ", ""),
    "copying's scale": ("decoder.h", "scale * odds[t]", "odds[t]"),
    "copying's total": ("scoring.h", "return total + log_total", "return total"),
    "copied row": ("scoring.h", "copy_odds(d, row, s)", "copy_odds(d, 0, s)"),
    "never output": ("scoring.h", "logit_of(d->network, readout, next.list.tokens[i])", "-50"),
    "forced copy": ("forcing.h", "s->read[t] == token ? s->weights[t] : 0", "0"),
    "no query": (
        "decoder.h",
        "sum_rows(s->weights, d->queries + r * n + i * width, head.keys)",
        "memset(s->weights, 0, 4 * padded)",
    ),
    "key scale": ("attention.h", "1 / sqrtf(h.width)", "1 / sqrtf(h.width * h.count)"),
    "values": ("encoder.h", "project(&m->value,", "project(&m->key,"),
    "context above": ("decoder.h", "add_product(&layer->side, rows, d->context, d->from_x);", ""),
    "context in readout": ("decoder.h", "if (m->attention) add_product", "if (false) add_product"),
    "reversal": ("encoder.h", "m->reverse_source ? last - 1 - t : t", "t"),
    "backward order": ("encoder.h", "backwards ? g->time - 1 - step : step", "step"),
    "summary": ("encoder.h", "m->feed_summary && !(depth && m->attention)", "false"),
    "summary in readout": ("encoder.h", "m->feed_summary && !m->attention;", "false;"),
    "summary's norm": ("encoder.h", "layer_norm(&m->summary_norm, g->summaries, g->count, n);", ""),
    "first state": ("decoder.h", ".finals + depth * n", ".finals"),
    "parent's state": ("decoder.h", "state_row(states, parent->row, n)", "state_row(states, 0, n)"),
    "residual": ("decoder.h", "add_scaled(d->x, 1, states.h", "add_scaled(d->x, 0.9f, states.h"),
    "norm's gain": ("layers.h", "x[j] * norm->gain[j]", "x[j]"),
    "norm's bias": ("layers.h", " + norm->bias[j]", ""),
    "forget gate": ("layers.h", "forget *old.c[j]", "old.c[j]"),
    "reset gate": ("layers.h", "reset * b[2 * n + j]", "b[2 * n + j]"),
    "plain cell": ("layers.h", "fast_tanh(a[j] + b[j])", "fast_tanh(a[j])"),
    "window": ("decoder.h", "m->window - i)", "i + 1)"),
    "members' weights": ("scoring.h", "logits[i] *= weight", "logits[i] *= 1"),
    "n-gram back-off": (
        "ngrams.h",
        "level->log_probs[i] + backoffs[length]",
        "level->log_probs[i]",
    ),
    "unseen context": ("ngrams.h", "lm->unseen_backoff", "0"),
    "slot's cost": ("search.c", "rules->missing_slot *", "0 *"),
    "slot once": ("search.c", "best[at].pending_slots &= ~slot_bit(rules, token);", ""),
    "loops": ("search.c", "rules->stop_loops && !has_loop(rules, source, length)", "false"),
    "slots' order": ("search.c", "ordered & (ordered - 1)", "0"),
    "banned tokens": ("search.c", "i < rules->banned.count", "false"),
    "results' order": ("search.c", "if (at <= last) demote(job, at - 1);", ";"),
    "attended order": ("decoder.h", "m->reverse_source ? words - 1 - t : t", "t"),
    "attended row": ("search.c", "attended[old_first + c->row]", "attended[old_first]"),
    "repeats": ("costs.h", "count >= c->allowed[tokens[t]]", "true"),
    "omissions": ("costs.h", "most - covered", "most"),
    "ending early": ("costs.h", "add_to(next, rules->end, -for_ending(c, tokens, time));", ""),
    "after one token": ("guides.h", "differing & 0xFFFF ?", "differing ?"),
    "after two tokens": ("guides.h", "(differing ? 0 : after_two)", "0"),
    "guides' priors": ("guides.h", "project(&v->states, v->priors,", "project(&v->states, NULL,"),
    "deference": ("guides.h", " - g->deference * sureness", ""),
    "boost once": ("guides.h", "if (v->ballot_of[tokens[t]]) boosts", "if (false) boosts"),
    "votes' sum": ("guides.h", " - sum_of(chances, n)", ""),
    "guided row": ("search.c", "readouts + s->first * size", "readouts"),
    "forced parent": (
        "forcing.h",
        "(Parent){pairs->sources + i, r}",
        "(Parent){pairs->sources + i, 0}",
    ),
    "forced bias": ("layers.h", " + m->output_bias[token]", ""),
    "empty output": ("search.c", "s->time ? ending : -INFINITY", "ending"),
}
TRAINING_FAULTS = {
    "dropout": ("training.c", "p->mask[sentence * n + j] * d_x[j]", "d_x[j]"),
    "norm's gain": ("training.c", "d_out[j] * p->gain[j]", "d_out[j]"),
    "norm's bias": ("training.c", " + p->bias[j]", ""),
    "norm's scale": ("training.c", " - along * z[j]", ""),
    "smoothing": ("training.c", "totals[0]) - uniform;", "totals[0]);"),
    "R-Drop": ("training.c", "(q_mean - gap) + q - p", "(q_mean - gap)"),
    "softmax's share": ("training.c", "kept * own / both", "kept"),
    "copying": ("training.c", "-kept / both", "-1 / both"),
    "padding": ("attending.h", ".length = p->lengths[b]", ".length = p->source"),
    "softmax": ("attending.h", "(d[s] - mean)", "d[s]"),
    "keys": ("attending.h", "p->d_products, p->queries", "p->d_products, p->d_queries"),
    "LSTM through time": ("recurrence.h", "later_c[j] = dc * forget", "later_c[j] = dc"),
    "GRU through time": ("recurrence.h", "later_c[j] = dh * update", "later_c[j] = 0"),
    "RNN through time": ("recurrence.h", "(d_h[j] + later_h[j]) * (1", "d_h[j] * (1"),
    "first cell state": (
        "recurrence.h",
        "t ? l->h + at - n : l->h0",
        "t ? l->h + at - n : l->h0 - r * n",
    ),
    "clipping": ("muon.h", "clip * gradient[j]", "gradient[j]"),
    "look ahead": ("muon.h", "j] = g + beta * (momentum[j] - g);\n        }", "j] = momentum[j];}"),
    "weight decay": ("muon.h", "kept * weight[j]", "weight[j]"),
    "bound": ("muon.h", "1.03f", "1.1f"),
}


@pytest.fixture
def broken(tmp_path, monkeypatch):
    def compile(build, fault=None):
        sources = shutil.copytree(builds.SOURCES, tmp_path / "kernels")
        if fault:
            name, sound, faulty = fault
            code = (sources / name).read_text("utf-8")
            assert code.count(sound) == 1
            (sources / name).write_text(code.replace(sound, faulty), "utf-8")
        monkeypatch.setattr(builds, "SOURCES", sources)
        quick = replace(build, flags=(*build.flags, "-O1"))
        (tmp_path / "broken.so").write_bytes(quick.compile(["cc"]))
        return Library(tmp_path / "broken.so")

    return compile


def check_search(library):
    checks.check_rules(library)
    checks.check_costs(library)
    checks.check_guides(library)
    checks.check_forcing(library)
    checks.check_copying(library)
    checks.check_ensemble(library)
    checks.check_fusion_with_networks(library)
    checks.check_fusion_with_ngrams(library)
    for cell in checks.CELLS:
        checks.check_every_switch(library, cell)


def check_training(library):
    arithmetic = Arithmetic(torch.device("cpu"), "float32", Kernels(library))
    for case in checks.TRAINING_CASES:
        checks.check_gradients(arithmetic, 1e-4, *case)
    checks.check_optimizer(arithmetic, 1e-3)


def test_a_search_with_no_fault_passes(broken):
    check_search(broken(checks.UNROUNDED_SEARCH))


def test_training_with_no_fault_passes(broken):
    check_training(broken(runnable("float32")[0]))


@pytest.mark.parametrize("part", SEARCH_FAULTS)
def test_a_fault_in_the_search_is_noticed(broken, part):
    library = broken(checks.UNROUNDED_SEARCH, SEARCH_FAULTS[part])
    with pytest.raises(AssertionError):
        check_search(library)


@pytest.mark.parametrize("part", TRAINING_FAULTS)
def test_a_fault_in_training_is_noticed(broken, part):
    library = broken(runnable("float32")[0], TRAINING_FAULTS[part])
    with pytest.raises(AssertionError):
        check_training(library)
