import pytest
from helpers import PAIRS, write_pairs

import nmt
from nmt.config import ModelConfig, TrainingConfig
from nmt.corpus.mixture import default_join_rate
from nmt.runs.sizing import default_size
from nmt.runs.vocabulary import default_vocabulary
from nmt.training import step, translation_task


@pytest.mark.parametrize(
    ("training", "first", "last"),
    [({}, 0, 0.15), ({"dropout_limit": 0.02}, 0, 0.02), ({"dropout": 0.4}, 0.4, 0.4)],
)
def test_dropout_grows_to_its_limit_unless_it_is_fixed(
    monkeypatch, tmp_path, training, first, last
):
    rates = []
    monkeypatch.setattr(step, "set_dropout", lambda _, rate: rates.append(rate))
    files = write_pairs(tmp_path / "x", PAIRS[:60])
    nmt.train(files, tmp_path / "run", epochs=5, model={"size": 8}, training=training)
    assert rates == sorted(rates)
    assert (rates[0], rates[-1]) == (first, last)


@pytest.mark.parametrize(("epochs", "decay"), [(1, 0.1), (12, 0.1), (14, 0.15), (40, 0.2)])
def test_a_long_run_decays_its_weights_faster(epochs, decay):
    assert translation_task.default_decay(500, epochs) == decay


@pytest.mark.parametrize(("pairs", "rate"), [(10, 0.4), (200_000, 0.2), (10**7, 0.05)])
def test_a_large_corpus_has_a_smaller_share_joined(pairs, rate):
    assert default_join_rate(pairs) == rate


@pytest.mark.parametrize(("given", "decay"), [(None, 0.2), (0, 0)])
def test_a_run_on_the_clock_decays_as_one_of_as_many_epochs(given, decay):
    class Task(list):
        def weight_decay(self, epochs):
            return translation_task.default_decay(len(self), epochs)

    stepper = step.Stepper.__new__(step.Stepper)
    stepper.task, stepper.config = Task(range(500)), TrainingConfig(weight_decay=given)
    for batches in (20 * 500, None):
        vars(stepper)["_batches"] = batches
        assert stepper.weight_decay(1000, 0.1) == decay


@pytest.mark.parametrize(
    ("once", "characters", "size"),
    [
        (3, 4_000_000, 4000),
        (10, 4_000_000, 10_000),
        (10, 500_000, 2000),
        (10, 40_000, 400),
        (10, 10**9, 16_000),
    ],
)
def test_many_rare_words_get_more_subwords_if_there_is_text_for_them(once, characters, size):
    lines = [f"word{i}" for i in range(once)] + ["the"] * (100 - once)
    assert default_vocabulary(lines, characters) == size


@pytest.mark.parametrize(
    ("pairs", "minutes", "cores", "size"),
    [
        (29_000, 1, 2, 128),
        (29_000, 2, 2, 256),
        (29_000, None, 2, 256),
        (10**7, 1, None, 128),
        (10**6, 3, 1, 128),
        (10**6, 10, 2, 192),
        (10**6, 20, 2, 256),
        (10**6, 120, 2, 384),
        (10**6, 10_000, 16, 384),
        (10**6, 10, None, 384),
        (10**7, None, 2, 512),
    ],
)
def test_the_width_follows_the_corpus_and_the_time(pairs, minutes, cores, size):
    assert default_size(pairs, minutes, cores, ModelConfig()) == size
