"""The processes of a run with `devices=N`.

Lightning would start the whole command line again in each, sweep and all. Here the first process
reads the data, owns the run folder and hands the plan to the others, which only train.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed

from briskfit.errors import RunFailed, UserError
from briskfit.training.devices.choice import Device


class _Started(LightningEnvironment):
    """Tells Lightning that the processes exist and have found each other."""

    creates_processes_externally = True
    main_port = 0

    def global_rank(self) -> int:
        return distributed.get_rank()

    def world_size(self) -> int:
        return distributed.get_world_size()

    def local_rank(self) -> int:
        return int(os.environ.get("LOCAL_RANK", 0))

    def node_rank(self) -> int:
        return int(os.environ.get("GROUP_RANK", 0))

    def teardown(self) -> None:
        """The base class removes WORLD_SIZE from the environment."""


class _InRankOrder(DDPStrategy):
    """DDP regroups the gradients after its first step, and adds up each group in its own order.
    With three processes or more, the first step after a resume would then round differently."""

    def configure_ddp(self) -> None:
        super().configure_ddp()
        if self.world_size > 2:
            self.model.register_comm_hook(None, _mean_in_rank_order)  # type: ignore[union-attr, operator]


def _mean_in_rank_order(
    _: Any, bucket: distributed.GradBucket
) -> torch.futures.Future[torch.Tensor]:
    shares = [torch.empty_like(bucket.buffer()) for _ in range(distributed.get_world_size())]
    gathering = distributed.all_gather(shares, bucket.buffer(), async_op=True)
    return gathering.get_future().then(lambda _: reduce(torch.add, shares) / len(shares))


def _is_joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def trainer_arguments(device: Device, has_unused_parameters: bool = False) -> dict[str, Any]:
    if not _is_joined():  # named, so that Lightning does not take a Slurm job for a cluster
        alone = LightningEnvironment()
        alone.set_global_rank(0)  # loggers would go by SLURM_PROCID
        return {"devices": 1, "plugins": [alone]}
    strategy = _InRankOrder(
        cluster_environment=_Started(), find_unused_parameters=has_unused_parameters
    )
    return {
        "devices": device.count,
        "num_nodes": distributed.get_world_size() // device.count,
        "strategy": strategy,
        "use_distributed_sampler": False,  # it would pad the validation rows with repeats
    }


@contextmanager
def joined(**where: Any) -> Iterator[None]:
    """Be in the process group. Without arguments, the one that torchrun's variables describe."""
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", **where
    )
    try:
        yield
    finally:
        distributed.destroy_process_group()


def share(message: Any = None) -> Any:
    """Give the first process's message to all."""
    box = [message]
    distributed.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]


@contextmanager
def in_every_process(device: Device, work: Any) -> Iterator[None]:
    """In the first process: have the others do `work` too, starting them if torchrun did not."""
    if _is_joined():
        if device.count != (started := int(os.environ.get("LOCAL_WORLD_SIZE", 1))):
            raise UserError(f"torchrun started {started} processes a node: set devices={started}.")
        share(work)
        yield
    elif device.count == 1:
        yield
    else:
        with _local_ranks(device.count):
            share(work)
            yield


@contextmanager
def _local_ranks(count: int) -> Iterator[None]:
    threads = torch.get_num_threads()
    own = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    own = {name: value for name, value in own.items() if name not in os.environ}
    os.environ.update(own)
    torch.set_num_threads(max(1, threads // count))
    others: list[subprocess.Popen[bytes]] = []
    try:
        with tempfile.TemporaryDirectory() as scratch:
            meeting = str(Path(scratch, "meeting"))
            others += (_start(meeting, rank, count) for rank in range(1, count))
            # Joining cannot be interrupted, so it waits until the others are about to join.
            while len(list(Path(scratch).glob("meeting.*"))) < len(others):
                if any(other.poll() is not None for other in others):
                    raise RunFailed(f"A process of devices={count} ended before it began to train.")
                time.sleep(0.02)
            with joined(store=distributed.FileStore(meeting, count), rank=0, world_size=count):
                try:
                    yield
                finally:
                    for other in others:  # before they see the group break and complain
                        other.kill()
    finally:
        for other in others:
            other.kill()
            other.communicate()
        torch.set_num_threads(threads)
        for name in own:
            del os.environ[name]


def _start(meeting: str, rank: int, count: int) -> subprocess.Popen[bytes]:
    variables = {
        "LOCAL_RANK": str(rank),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-P", "-m", f"{__package__}.other_rank", meeting, str(count)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | variables)
