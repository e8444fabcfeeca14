import pytest
import torch

from nmt.config import TrainingConfig
from nmt.fast.arithmetic import Arithmetic
from nmt.models.layers import Embedding
from nmt.training import lm_task, translation_task
from nmt.training.optimizer import Optimizer
from nmt.training.shared_spelling import Spelling, character_ngrams

CPU = torch.device("cpu")
TOKENS = ["<pad>", "▁walk", "▁Walked", "▁talked", "▁sun", "▁a", "A"]


@pytest.mark.parametrize(
    ("token", "runs"),
    [
        ("▁Sun", {" su", "sun", " sun", " sun "}),
        ("да", {"да", " да "}),
        ("ᏣᎳ", {"ꮳ", "ꮃ", "ꮳꮃ", " ꮳꮃ "}),
        ("<0xE1>", set()),
        ("▁<unk>▁", set()),
        ("to en", set()),
    ],
)
def test_a_run_says_as_much_in_any_script(token, runs):
    assert character_ngrams(token) == runs


def test_a_token_gets_the_mean_of_its_shared_runs():
    spelling = Spelling(TOKENS, CPU)
    matrix = spelling.to_tokens(torch.eye(len(spelling)))
    assert matrix.sum(1).tolist() == pytest.approx([0, 1, 1, 1, 0, 1, 1])
    assert (matrix.count_nonzero(0) > 1).all()
    assert torch.equal(spelling.to_ngrams(torch.eye(len(TOKENS))), matrix.T)


def network(spelling, optimizer="muon"):
    model = torch.nn.ModuleDict({"embedding": Embedding(len(TOKENS), 4)})
    arithmetic = Arithmetic.pick(CPU, "float32", False)
    config = TrainingConfig(learning_rate=0.125, optimizer=optimizer)
    return model["embedding"].weight, Optimizer(model, config, arithmetic, spelling)


@pytest.mark.parametrize(
    ("tokens", "moved"), [(TOKENS, [1, 2, 3]), (list("abcdefg"), [1]), (None, [1])]
)
def test_a_step_for_one_token_moves_those_that_are_spelled_like_it(tokens, moved):
    weight, optimizer = network(tokens and Spelling(tokens, CPU))
    before, weight.grad = weight.detach().clone(), torch.zeros_like(weight)
    weight.grad[1] = 1
    optimizer.step(1.0, 0.0)
    assert (weight < before).all(1).nonzero().flatten().tolist() == moved
    assert int((weight != before).any(1).sum()) == len(moved)


def test_the_steps_are_those_of_a_network_with_a_vector_for_each_run():
    torch.manual_seed(0)
    spelling = Spelling(TOKENS, CPU)
    weight, optimizer = network(spelling, "adamw")
    matrix = spelling.to_tokens(torch.eye(len(spelling)))
    own, runs = weight.detach().clone().requires_grad_(), torch.zeros(len(spelling), 4)
    groups = [{"params": [own], "lr": 0.08}, {"params": [runs.requires_grad_()], "lr": 0.15}]
    adam = torch.optim.Adam(groups, betas=(0.9, 0.98))
    for target in torch.randn(5, *weight.shape):
        for vectors in (weight, own + matrix @ runs):
            ((vectors - target).square().sum() / 100).backward()
        optimizer.step(1.0, 0.0)
        adam.step()
        adam.zero_grad()
    torch.testing.assert_close(weight, own + matrix @ runs)


@pytest.mark.parametrize(
    ("given", "tokens", "shared"),
    [(None, 300_000, True), (None, 500_000, False), (False, 300_000, False), (True, 10**7, True)],
)
def test_it_is_the_default_where_tokens_are_rare(given, tokens, shared):
    config = TrainingConfig(share_spelling=given)
    assert translation_task.fill_defaults(config, tokens, 4000, False).share_spelling is shared
    assert lm_task.fill_defaults(config, tokens, 4000).share_spelling is shared
