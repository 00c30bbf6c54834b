import copy

import pytest
import torch
from torch import nn

from briskfit import UserError
from briskfit.models import MLP, ConvNet, ConvNet6, ResNet, dense
from briskfit.models.dropout import Dropout
from briskfit.models.layers import Halve
from briskfit.models.stack import stack, unstack


def plain_convnet6():
    return nn.Sequential(
        *(nn.Conv2d(1, 64, 1, padding=1), nn.Conv2d(64, 64, 3, padding=1)),
        *(nn.MaxPool2d(2), nn.BatchNorm2d(64), nn.ReLU()),
        *(nn.Conv2d(64, 128, 3, padding=1), nn.Conv2d(128, 128, 3, padding=1)),
        *(nn.MaxPool2d(2, padding=1), nn.BatchNorm2d(128), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(8192, 512), nn.ReLU(), nn.Dropout(), nn.Linear(512, 10)),
    )


def test_convnet6_has_the_outputs_and_gradients_of_the_plain_network():
    ours, plain = ConvNet6().double(), plain_convnet6().double()
    assert sum(parameter.numel() for parameter in ours.parameters()) == 4_458_826
    plain.load_state_dict(dict(zip(plain.state_dict(), ours.state_dict().values(), strict=True)))
    x, labels = torch.rand(6, 1, 28, 28).double(), torch.arange(6)
    outputs = []
    for network in (ours, plain):
        torch.manual_seed(0)
        outputs.append(network(x))
        nn.functional.cross_entropy(outputs[-1], labels).backward()
    torch.testing.assert_close(*outputs)
    for first, second in zip(ours.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(first.grad, second.grad)


@pytest.mark.parametrize("kind", [MLP, ConvNet, ConvNet6, ResNet])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 33, 17), (3, 4, 4), (1, 64, 64)])
def test_every_model_takes_any_picture(kind, shape):
    assert kind(shape, 7)(torch.rand(2, *shape)).shape == (2, 7)


@pytest.mark.parametrize("sides", [(2, 2), (7, 4), (6, 9)])
def test_pooling_without_a_gradient_is_torchs(sides):
    x = torch.randn(2, 3, *sides).contiguous(memory_format=torch.channels_last)
    assert torch.equal(Halve()(x), nn.MaxPool2d(2)(x))


@pytest.mark.parametrize("strided_stem", [False, True])
@pytest.mark.parametrize("sides", [(28, 28), (33, 21), (18, 64)])
def test_a_conv_net_without_padding(strided_stem, sides):
    network = ConvNet((1, *sides), 7, [4, 4], strided_stem=strided_stem, padded=False)
    assert network(torch.rand(2, 1, *sides)).shape == (2, 7)
    with pytest.raises(UserError, match="padded=true"):
        ConvNet((1, sides[0], 8), 7, [4, 4], strided_stem=strided_stem, padded=False)


@pytest.mark.parametrize("kind", [ConvNet, ConvNet6, ResNet])
def test_picture_models_refuse_a_table_by_name(kind):
    with pytest.raises(UserError, match=f"model={kind.__name__.lower()} takes pictures"):
        kind((4,), 3)


@pytest.mark.parametrize(
    ("spelled", "activate_output", "expected"),
    [
        ("relu", False, "ReLU ReLU"),
        ("relu", True, "ReLU ReLU ReLU"),
        ("elu", True, "ELU ELU ELU"),
        ("sta", True, "Sigmoid Tanh Arctan"),
        ("uoi", False, "Softplus Softsign Identity"),
        (["tanh", "leaky_relu"], False, "Tanh LeakyReLU"),
    ],
)
def test_activations(spelled, activate_output, expected):
    layers = MLP(4, 3, [8, 8], spelled, activate_output).layers
    assert (
        " ".join(type(one).__name__ for one in layers if not isinstance(one, nn.Linear)) == expected
    )


@pytest.mark.parametrize(
    ("spelled", "message"),
    [("sxs", "'x' is no activation"), ("ssss", "4 activations for 3"), ("sigmod", "mean sigmoid")],
)
def test_wrong_activations_are_refused_with_the_letters(spelled, message):
    with pytest.raises(UserError, match=message) as refusal:
        MLP(4, 3, [8, 8], spelled, activate_output=True)
    assert "o softsign" in str(refusal.value)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")
def test_the_onednn_product_is_a_linear_layer(monkeypatch):
    monkeypatch.setattr(dense, "_is_amd", lambda: True)
    layer = dense.Dense(400, 300)
    x = torch.randn(100, 400, requires_grad=True)
    ours, plain = layer(x), nn.Linear.forward(layer, x)
    assert "OneDnn" in type(ours.grad_fn).__name__
    upstream = torch.randn_like(ours)
    gradients = [torch.autograd.grad(y, (x, *layer.parameters()), upstream) for y in (ours, plain)]
    torch.testing.assert_close((ours, gradients[0]), (plain, gradients[1]), atol=1e-4, rtol=1e-4)


def test_a_stack_computes_what_its_members_do():
    members = [MLP(5, 3, [32, 4], feature_scales=True) for _ in range(4)]
    stacked, x = stack(members), torch.randn(4, 9, 5)
    expected = torch.stack([member(rows) for member, rows in zip(members, x, strict=True)])
    torch.testing.assert_close(stacked(x), expected)
    others = [copy.deepcopy(members[0]) for _ in members]
    unstack(stacked, others)
    torch.testing.assert_close(others[3](x[3]), expected[3])


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    layer, x = Dropout(0.3), torch.ones(50_001, 4)
    torch.testing.assert_close(
        (layer(x) == 0).float().mean(0), torch.full((4,), 0.3), atol=0.01, rtol=0
    )
    assert layer(x).mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(layer.eval()(x), x)
