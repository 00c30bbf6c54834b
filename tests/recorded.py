"""A stand-in for a CUDA graph: a step that would go stale in one goes stale in this too."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Recorded(TorchDispatchMode):
    """Keeps a step's operations, with the same tensors and the Python numbers of that moment."""

    def __init__(self, step: Callable[[], None]) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any, Any, Any]] = []
        self.overwritten: list[tuple[Tensor, Tensor]] = []
        with torch.random.fork_rng(devices=[]), self:
            step()
        for tensor, before in reversed(self.overwritten):
            tensor.data.copy_(before)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags):
            masks = [t for t in tree_leaves(args[1:]) if getattr(t, "dtype", None) == torch.bool]
            if op is not torch.ops.aten.index.Tensor or masks:
                raise RuntimeError(f"{op} waits for the GPU, which a graph cannot do")
        if op is torch.ops.aten.lift_fresh.default:
            raise RuntimeError("a tensor made from Python or NumPy values is a copy from the host")
        for argument, value in zip(op._schema.arguments, args, strict=False):
            written = argument.alias_info is not None and argument.alias_info.is_write
            if written or argument.name in ("running_mean", "running_var"):
                tensors = [t for t in tree_leaves(value) if isinstance(t, Tensor)]
                self.overwritten += [(t, t.detach().clone()) for t in tensors]
        result = op(*args, **kwargs)
        if not op.is_view and op.namespace != "profiler":
            self.calls.append((op, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self) -> None:
        for op, args, kwargs, result in self.calls:
            pairs = zip(tree_leaves(result), tree_leaves(op(*args, **kwargs)), strict=True)
            for kept, fresh in pairs:
                if isinstance(kept, Tensor) and kept is not fresh:
                    kept.data.copy_(fresh)
