"""A trained model: one or more members, each a preprocessing and a network."""

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.data.arrays import Unchanged
from briskfit.data.batches import rows_at_once
from briskfit.data.pictures.features import features
from briskfit.data.preprocessing import Preprocessing, make_preprocessing
from briskfit.inference.blueprint import Blueprint
from briskfit.inference.outputs import calibrated, one_hot, probabilities
from briskfit.models.build import build_network
from briskfit.models.pretrained import Scaling, Trunk
from briskfit.scores import Score


class Member(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        schema = blueprint.schema
        self.flip_at_test = blueprint.flip_at_test
        self.preprocessing: Preprocessing | Scaling | Unchanged
        if blueprint.trunk:
            self.preprocessing = Scaling(blueprint.features, blueprint.normalize)
        elif blueprint.array_shape:
            self.preprocessing = Unchanged(blueprint.array_shape)
        else:
            self.preprocessing = make_preprocessing(schema, blueprint.normalize, blueprint.bins)
        shape = self.preprocessing.output_shape
        self.network = build_network(blueprint.model, shape, len(schema.classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.preprocessing(x)
        if self.flip_at_test:
            return (self.network(x) + self.network(x.flip(-1))) / 2
        return self.network(x)

    @torch.no_grad()
    def outputs(self, inputs: np.ndarray) -> Tensor:
        """rows × classes, in float32 on the CPU, wherever the member is."""
        device = next(self.parameters()).device
        step = rows_at_once(inputs, device)  # sliced, as photos may still be on disk
        batches = (
            torch.from_numpy(inputs[at : at + step]) for at in range(0, len(inputs) or 1, step)
        )
        with torch.autocast(device.type, enabled=False):
            return torch.cat([self(batch.to(device)) for batch in batches]).cpu()


class Ensemble(nn.Module):
    """Encoded rows in, the calibrated mean of the members' probabilities out.

    With a `trunk`, pictures go through that first, once for all members.
    """

    def __init__(
        self, blueprint: Blueprint, members: list[Member], trunk: Trunk | None = None
    ) -> None:
        super().__init__()
        self.blueprint, self.trunk = blueprint, trunk
        self.members = nn.ModuleList(members)
        self.eval()

    def forward(self, x: Tensor) -> Tensor:
        x = self.trunk(x / 255) if self.trunk else x
        return self.combined(torch.stack([member(x) for member in self.members]))

    def combined(self, outputs: Tensor) -> Tensor:
        """The model's probabilities, from the outputs of some of its members."""
        about = self.blueprint
        return calibrated(
            probabilities(outputs, about.loss).mean(0), about.smoothing, about.temperature
        )

    def outputs(self, inputs: np.ndarray) -> Tensor:
        """members × rows × classes"""
        inputs = features(self.trunk, inputs) if self.trunk else inputs
        return torch.stack([member.outputs(inputs) for member in self.members])  # type: ignore[operator]

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        if not len(inputs):
            return np.empty((0, len(self.blueprint.schema.classes)), np.float32)
        blocks = np.array_split(inputs, len(inputs) // 16_384 + 1)
        return np.concatenate([self.combined(self.outputs(block)).numpy() for block in blocks])

    def decide(self, chances: np.ndarray) -> np.ndarray:
        """Each row's class."""
        decision = self.blueprint.decision
        return (chances if decision is None else chances * np.array(decision)).argmax(1)

    def score(
        self,
        outputs: Tensor,
        labels: np.ndarray,
        groups: np.ndarray | None = None,
        ranks: bool = True,
    ) -> tuple[Score, np.ndarray]:
        """The score and the probabilities that some members' `outputs` come to."""
        from briskfit import metrics  # torchmetrics takes longer to import than a prediction does

        chances, rare = self.combined(outputs).numpy(), self.blueprint.rare
        rare = metrics.rarest(labels, chances.shape[1]) if rare is None else rare
        found = metrics.score(chances, self.decide(chances), labels, rare, groups, ranks)
        if self.blueprint.loss == "mse":
            targets = one_hot(torch.from_numpy(labels), chances.shape[1]).T
            found.loss = float((outputs.mean(0) - targets).square().mean())
        return found, chances
