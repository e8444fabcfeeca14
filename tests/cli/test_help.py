"""--help gives every option's default, and that default is the true one."""

import inspect
import re

import pytest
from helpers import commands

import nmt
from nmt.config import Budget, DataConfig, LanguageModelConfig, TrainingConfig
from nmt.server.lifecycle import serve
from nmt.training import lm_task, translation_task

COMMANDS = commands()


def stated_defaults(name):
    """What each optional flag's help says of its default, or None."""
    found = {}
    for action in COMMANDS[name]._actions:  # noqa: SLF001
        is_required = action.required or "(required)" in (action.help or "")
        if action.option_strings and not is_required and action.dest not in ("help", "version"):
            match = re.search(r"\(default: (.+)\)$", action.help or "")
            found[action.dest] = match and match[1]
    return found


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_states_a_default(name):
    assert [flag for flag, default in stated_defaults(name).items() if not default] == []
    assert COMMANDS[name].format_help()


@pytest.mark.parametrize(
    ("name", "function"),
    [("translate", nmt.Translator.load), ("translate", nmt.translate_file), ("serve", serve)],
)
def test_a_number_is_that_of_the_function_behind_the_flag(name, function):
    parameters, stated = inspect.signature(function).parameters, stated_defaults(name)
    numbers = {k: x.default for k, x in parameters.items() if type(x.default) in (int, float)}
    assert numbers
    assert {key: float(stated[key]) for key in numbers} == numbers


@pytest.mark.parametrize("name", ["train", "lm train"])
def test_a_setting_that_is_filled_in_starts_with_its_usual_value(name):
    sizes = {"config": TrainingConfig(), "tokens": 1_000_000, "vocabulary": 5000}
    filled = lm_task.fill_defaults(**sizes)
    if name == "train":
        filled = translation_task.fill_defaults(**sizes, tuning=False)
    stated = stated_defaults(name)
    for key, value in filled.as_dict().items():
        if type(value) in (int, float) and f"training.{key}" in stated:
            assert float(stated[f"training.{key}"].split(";")[0].replace(",", "")) == value
    assert stated["training.share_spelling"].startswith("on if the text has under 100 tokens")
    assert not filled.share_spelling
    assert lm_task.fill_defaults(**sizes | {"tokens": 499_999}).share_spelling


def test_the_two_kinds_of_reverse_training_point_to_each_other():
    helps = {x.dest: x.help for x in COMMANDS["train"]._actions}  # noqa: SLF001
    assert "--training.both-directions" in helps["both_ways"]
    assert "--both-ways" in helps["training.both_directions"]


@pytest.mark.parametrize(
    ("function", "groups"),
    [(nmt.train, [DataConfig, Budget]), (nmt.train_lm, [LanguageModelConfig, Budget])],
)
def test_each_setting_is_an_argument_in_python(function, groups):
    names = {name for group in groups for name in group.types()}
    assert names <= inspect.signature(function).parameters.keys()
