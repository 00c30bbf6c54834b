import numpy as np
import pandas as pd
import pytest
import torch
from conftest import TABLE
from safetensors.torch import load_file

import briskfit
from briskfit.config.compose import compose
from briskfit.config.unpack import unpack
from briskfit.data.sources import load_dataset
from briskfit.lightning import Classifier
from briskfit.models import Mixture
from briskfit.scoring.mixing import likeliest_weights
from briskfit.training.plan import make_plan


def test_each_variant_learns_as_it_would_alone():
    torch.manual_seed(0)
    variants = {"plain": {"hidden": [4]}, "wavy": {"hidden": [4], "waves": 2, "binned": True}}
    mixture = Mixture((7,), 3, variants, numbers=2, bins=2)
    x, labels = torch.randn(9, 7), torch.arange(9) % 3
    Classifier(mixture, 3).loss_of((x, labels))[0].backward()
    for variant in mixture.variants.values():
        alone = torch.nn.functional.cross_entropy(variant(x), labels)
        gradients = torch.autograd.grad(alone, list(variant.parameters()))
        torch.testing.assert_close([one.grad for one in variant.parameters()], list(gradients))
    torch.testing.assert_close(mixture(x).exp(), mixture.each(x).softmax(-1).mean(0))


def test_the_likeliest_weights_are_those_that_made_the_rows():
    given = np.array([[1.0] * 750 + [0] * 250, [0] * 750 + [1] * 250], np.float32)
    np.testing.assert_allclose(likeliest_weights(given), [0.75, 0.25], atol=0.01)


def test_columns_that_interact_are_learned():
    """Three in a row, on boards of which no two are alike."""
    boards = np.unique(np.random.default_rng(0).integers(2, size=(3000, 9)), axis=0)
    wins = boards.reshape(-1, 3, 3).all(1).any(1) | boards.reshape(-1, 3, 3).all(2).any(1)
    run = briskfit.train(data=(pd.DataFrame(np.array(["o", "x"])[boards]).add_prefix("at"), wins))
    assert run.result["test"]["accuracy"] > 0.95
    assert load_file(run.path / "model.safetensors")["members.0.network.weights"][0] < 0.1
    assert run.result["baselines"]["gradient_boosting"]["test"]["accuracy"] > 0.9


def test_overrides_hold_for_every_variant(birds):
    run = briskfit.train(
        *TABLE, "model.hidden=[7]", "optimizer.lr=0.002", "schedule=constant", "folds=3"
    )
    tensors = load_file(run.path / "model.safetensors")
    assert {len(one) for name, one in tensors.items() if name.endswith("layers.0.weight")} == {7}
    assert (len(run.result["members"]), set(run.history["lr"])) == (3, {0.002})


@pytest.mark.parametrize(
    ("shape", "overrides", "members", "variants"),
    [((500, 9), [], 5, 3), ((30_000, 3), [], 1, 2), ((30_000, 3), ["folds=4"], 4, 2)],
)
def test_a_large_table_takes_no_folds_unless_asked(shape, overrides, members, variants):
    x = np.random.default_rng(0).normal(size=shape)
    settings = unpack(compose(["data=table", *overrides]))
    plan = make_plan(settings, load_dataset(settings.data, (x, x[:, 0] > 0)))
    assert (len(plan.splits), len(plan.blueprint.model.arguments["variants"])) == (
        members,
        variants,
    )
