"""Figures that look inside a run's model. Each takes a run or its path."""

from typing import Any

import numpy as np
from torch import Tensor, nn
from torchvision.utils import make_grid

from briskfit.errors import UserError
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.model_file import load_model
from briskfit.models.convnet6 import FoldedPair
from briskfit.reports.canvas import Canvas, styled
from briskfit.reports.run_figures import show_picture, stored
from briskfit.runs.folder import RunFolder
from briskfit.scoring.importance import Trial, importance

_MOST_MEMBERS = 10
_ROWS_PREDICTED = 20_000


def _model(run: Any, trust: bool) -> Ensemble:
    return load_model(RunFolder.open(run).path, trust)


def convolutions(network: nn.Module) -> list[Any]:
    if isinstance(network, nn.Conv2d | FoldedPair):
        return [network]
    return [layer for child in network.children() for layer in convolutions(child)]


def _first_member(run: Any, trust: bool) -> tuple[Any, list[Any]]:
    member: Any = _model(run, trust).members[0]
    if not (found := convolutions(member.network)):
        raise UserError("This figure needs a model with convolutions.")
    return member, found


def _tiles(axes: Any, maps: Tensor, across: int, gap: int = 1) -> None:
    """`maps` is count × channels × height × width; each tile gets its own brightness."""
    grid = make_grid(
        maps.detach(), across, padding=gap, normalize=True, scale_each=True, pad_value=1
    )
    axes.imshow(grid.permute(1, 2, 0).clamp(0, 1).numpy(), interpolation="none")
    axes.set_axis_off()


@styled
def filters(run: Any, trust: bool = False) -> Canvas:
    """The first convolution's filters."""
    layer = _first_member(run, trust)[1][0]
    weight = (layer.weight[:, :-1] if isinstance(layer, FoldedPair) else layer.weight)[:64]
    figure = Canvas(0.3 + 0.66 * -(-len(weight) // 8))
    shown = weight if weight.shape[1] == 3 else weight[:, :1]
    _tiles(figure.subplots(), shown.repeat_interleave(4, 2).repeat_interleave(4, 3), 8, gap=3)
    return figure


@styled
def layers(run: Any, trust: bool = False) -> Canvas:
    """What each convolution makes of one held-out picture: its first eight channels."""
    member, found = _first_member(run, trust)
    picture = stored(run)[0].sample_inputs[:1]
    seen: dict[nn.Module, Tensor] = {}
    for layer in found[:12]:
        layer.register_forward_hook(
            lambda layer, _, output: seen.update({layer: output[0].clone()})
        )
    member.flip_at_test = False
    member.outputs(picture)
    figure = Canvas(0.95 * (len(seen) + 1))
    first, *rows = figure.subplots(len(seen) + 1)
    show_picture(first, picture[0])
    first.set_title("the picture", size=8)
    for number, (axes, maps) in enumerate(zip(rows, seen.values(), strict=True), 1):
        _tiles(axes, maps[:8, None], 8)
        axes.set_title(f"convolution {number}: {' × '.join(map(str, maps.shape))}", size=8)
    return figure


def measured_importance(run: Any, trust: bool) -> dict[str, float]:
    """For a run of format 1, which stored none, from its sample of held-out rows."""
    ensemble, (held_out, _) = _model(run, trust), stored(run)
    del ensemble.members[_MOST_MEMBERS:]
    schema, labels = ensemble.blueprint.schema, held_out.labels[held_out.sample]
    known = np.flatnonzero(labels < len(schema.classes))
    trial = Trial(ensemble.probabilities, held_out.sample_inputs, labels, known)
    return importance([trial], [column.name for column in schema.columns], _ROWS_PREDICTED)


def has_convolutions(run: Any, trust: bool) -> bool:
    return bool(convolutions(_model(run, trust).members[0]))
