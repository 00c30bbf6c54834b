"""A whole step as one CUDA graph, in a bare loop: the yardstick for steps on a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

EAGER_STEPS = 2  # real steps, which create the optimizer's state and load the kernels


class CudaGraph:
    """Capturing runs nothing and draws nothing. It must not be on the default stream."""

    def __init__(self, step: Callable[[], None]) -> None:
        self.graph = torch.cuda.CUDAGraph()
        torch.cuda.current_stream().synchronize()
        self.graph.capture_begin()
        try:
            step()
        finally:
            self.graph.capture_end()

    def replay(self) -> None:
        self.graph.replay()


class Step:
    """Gather, augment, forward, backward, rate and AdamW. `rates` has one value for each step."""

    def __init__(
        self,
        net: nn.Module,
        pixels: Tensor,
        labels: Tensor,
        rates: Tensor,
        batch_size: int,
        augment: Callable[[Tensor], Tensor] = lambda x: x,
    ) -> None:
        device = pixels.device
        self.net, self.pixels, self.labels = net.to(device), pixels, labels
        self.rates, self.augment = rates.to(device), augment
        self.order = labels.new_zeros(len(labels) // batch_size, batch_size)
        self.count, self.rate = labels.new_zeros(1), self.rates.new_zeros(())
        self.optimizer = torch.optim.AdamW(
            net.parameters(), self.rate, fused=True, capturable=pixels.is_cuda
        )
        self.done = 0

    def __call__(self) -> None:
        rows = self.order.index_select(0, self.count % len(self.order))[0]
        self.rate.copy_(self.rates.index_select(0, self.count)[0])
        self.optimizer.zero_grad()
        outputs = self.net(self.augment(self.pixels.index_select(0, rows)) / 255)
        cross_entropy(outputs, self.labels.index_select(0, rows)).backward()
        self.optimizer.step()
        self.count += 1

    def run(self, until: int, capture: type[CudaGraph] | None = None) -> None:
        """Any start, a resume too, takes eager steps and then captures."""
        start, graph = self.done, None
        if self.pixels.is_cuda:
            torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream() if self.pixels.is_cuda else None):
            for step in range(start, until):
                epoch, index = divmod(step, len(self.order))
                if index == 0 or step == start:
                    draws = torch.Generator().manual_seed(epoch)
                    rows = torch.randperm(len(self.labels), generator=draws)
                    self.order.copy_(rows[: self.order.numel()].view_as(self.order))
                if capture and step == start + EAGER_STEPS:
                    graph = capture(self)
                (graph.replay if graph else self)()
        if self.pixels.is_cuda:
            torch.cuda.synchronize()
        self.done = until
