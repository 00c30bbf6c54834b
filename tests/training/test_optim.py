"""Against reference values, and the private names that the quick paths rest on."""

import copy

import pytest
import torch
from torch.optim.lr_scheduler import CosineAnnealingLR

from briskfit.models import MLP
from briskfit.settings import Schedule
from briskfit.training.optim import muon
from briskfit.training.optim.optimizers import stepper
from briskfit.training.optim.schedules import rate_factor


def test_the_cosine_is_torchs():
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    reference = CosineAnnealingLR(optimizer, 40)
    for step in range(40):
        assert rate_factor(Schedule("cosine"), step, 40) == pytest.approx(
            reference.get_last_lr()[0]
        )
        optimizer.step()
        reference.step()


@pytest.mark.parametrize("bfloat16", [False, True])
def test_muon_steps_as_torchs_does(bfloat16):
    torch.manual_seed(0)
    ours = MLP(8, 3, [16, 16])
    theirs = copy.deepcopy(ours.layers[2])
    start = theirs.weight.detach().clone()
    optimizers = (
        muon.Muon(ours.parameters(), lr=0.02, momentum=0.85, weight_decay=0.5, bfloat16=bfloat16),
        torch.optim.Muon([theirs.weight], lr=0.02, momentum=0.85, weight_decay=0.5, ns_steps=3),
    )
    for _ in range(4):
        theirs.weight.grad = torch.randn(16, 16)
        ours.layers[2].weight.grad = theirs.weight.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
        assert ours.layers[2].weight.grad is not None
    moves = [weight.detach() - start for weight in (ours.layers[2].weight, theirs.weight)]
    assert (moves[0] - moves[1]).norm() < 0.03 * moves[1].norm()  # torch's works in bfloat16


@pytest.mark.parametrize(("hidden", "shapes"), [([5], [(5, 4)]), ([5, 6, 7], [(6, 5), (7, 6)])])
def test_muon_takes_layers_and_not_the_feature_scales(hidden, shapes):
    group = muon.Muon(MLP(4, 3, hidden, feature_scales=4).parameters()).param_groups[0]
    assert [tuple(weight.shape) for weight in group["params"]] == shapes


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.AdamW])
def test_the_bare_kernel_is_the_optimizers_step(kind):
    weights = [torch.ones(5, requires_grad=True) for _ in range(2)]
    ours, theirs = (kind([weight], weight_decay=0.1, fused=True) for weight in weights)
    for step in range(3):
        for weight in weights:
            weight.grad = torch.arange(5.0) - step
        assert (stepper(ours) == ours.step) == (step == 0)
        stepper(ours)()
        theirs.step()
    assert torch.equal(*weights)
