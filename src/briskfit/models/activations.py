"""Activations by name, or by one letter a layer."""

from collections.abc import Sequence

from torch import Tensor, nn

from briskfit.errors import UserError, suggestion


class Arctan(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.atan()


_KINDS: list[tuple[str, str, type[nn.Module]]] = [
    ("s", "sigmoid", nn.Sigmoid),
    ("t", "tanh", nn.Tanh),
    ("r", "relu", nn.ReLU),
    ("l", "leaky_relu", nn.LeakyReLU),
    ("e", "elu", nn.ELU),
    ("u", "softplus", nn.Softplus),
    ("o", "softsign", nn.Softsign),
    ("i", "identity", nn.Identity),
    ("a", "arctan", Arctan),
    ("w", "silu", nn.SiLU),
]
_BY_SPELLING = {spelling: kind for letter, name, kind in _KINDS for spelling in (letter, name)}


def make_activations(
    spelled: str | Sequence[str], hidden_layers: int, activate_output: bool
) -> list[nn.Module]:
    """One activation for each hidden layer, then one for the output if it is to have one."""
    needed = hidden_layers + activate_output
    if isinstance(spelled, str) and spelled.lower() in _BY_SPELLING:
        spelled = [spelled] * needed
    kinds = [_BY_SPELLING.get(str(part).lower()) for part in spelled]
    if None not in kinds and len(kinds) in (needed, hidden_layers + 1):
        return [kind() for kind in kinds if kind]

    if None in kinds:
        part: object = spelled[kinds.index(None)]
        fault = f"{part!r} is no activation"
    else:
        part = spelled
        fault = f"that is {len(kinds)} activations for {needed} layers"
    advice = suggestion(spelled if isinstance(spelled, str) else part, [k[1] for k in _KINDS])
    letters = ", ".join(f"{letter} {name}" for letter, name, _ in _KINDS)
    raise UserError(
        f"model.activations={spelled}: {fault}. {advice}\n"
        f"Give one name for all layers, a list of names, or one letter a layer: {letters}."
    )
