"""Replay a whole step with one launch.

A graph keeps the Python numbers and the tensor addresses of the moment it was captured. So a
burst's rows and rates are put in buffers, and the step finds its own by a counter on the device.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

import torch
from torch import Tensor

from briskfit.training.optim.optimizers import rate_type

LONGEST_BURST = 50
_EAGER_STEPS = 2  # real steps, which create the optimizer's state and load the kernels


class CudaGraph:
    """Capturing runs nothing and draws nothing."""

    def __init__(self, step: Callable[[], None]) -> None:
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream()):
            step()

    def replay(self) -> None:
        self.graph.replay()


class _OneShape:
    """The steps whose batches have one shape. An epoch's short last batch has another."""

    def __init__(self, step: Callable[[Tensor, Tensor], None], rows: Tensor, groups: int) -> None:
        self.step, self.eager_steps = step, 0
        self.rows = rows.new_zeros(LONGEST_BURST, *rows.shape)
        self.rates = rows.new_zeros(LONGEST_BURST, groups, dtype=rate_type(rows.device))
        self.count = rows.new_zeros(1)
        self.graph: CudaGraph | None = None

    def _next(self) -> None:
        self.step(
            self.rows.index_select(0, self.count)[0], self.rates.index_select(0, self.count)[0]
        )
        self.count += 1

    def run(self, rows: Sequence[Tensor], rates: Sequence[Sequence[float]]) -> None:
        self.rows[: len(rows)] = torch.stack(list(rows))
        self.rates[: len(rows)].copy_(
            torch.tensor(rates, dtype=self.rates.dtype), non_blocking=True
        )
        self.count.zero_()
        for _ in rows:
            if self.eager_steps < _EAGER_STEPS:
                self.eager_steps += 1
                self._next()
            else:
                self.graph = self.graph or CudaGraph(self._next)
                self.graph.replay()


class Replays:
    """Runs `step(rows, rates)` for each of a burst's steps. Every start, a resume too, takes a few
    eager steps and then captures."""

    def __init__(self, step: Callable[[Tensor, Tensor], None]) -> None:
        self.step = step
        self.shapes: dict[torch.Size, _OneShape] = {}
        self.stream: torch.cuda.Stream | None = None

    def run(self, rows: Sequence[Tensor], rates: Sequence[Sequence[float]]) -> None:
        for shape, steps in groupby(zip(rows, rates, strict=True), lambda step: step[0].shape):
            own_rows, own_rates = zip(*steps, strict=True)
            with self._on_own_stream(rows[0].device):
                if shape not in self.shapes:
                    self.shapes[shape] = _OneShape(self.step, own_rows[0], len(rates[0]))
                self.shapes[shape].run(own_rows, own_rates)

    @contextmanager
    def _on_own_stream(self, device: torch.device) -> Iterator[None]:
        """CUDA captures on no default stream, and autograd wants the eager steps on the same."""
        if device.type != "cuda":
            yield
            return
        self.stream = self.stream or torch.cuda.Stream(device)
        self.stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.current_stream(device).wait_stream(self.stream)
