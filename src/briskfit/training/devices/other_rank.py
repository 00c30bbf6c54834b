"""What every process but the first does in a run with `devices=N`."""

import os
import signal
import sys
import threading
from pathlib import Path

from briskfit import progress
from briskfit.errors import Interrupted, RunFailed


def serve() -> None:
    """Train each plan that the first process shares, until it shares None."""
    from briskfit.training.devices import ranks
    from briskfit.training.fit import fit

    while work := ranks.share():
        with progress.muted():
            fit(*work)


def _end_with_first_process() -> None:
    """The input closes when the first process ends, however that ends."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # until training, the first process decides
    threading.Thread(target=_end_with_first_process, daemon=True).start()
    from torch.distributed import FileStore

    from briskfit.training.devices import ranks

    meeting, count, rank = sys.argv[1], int(sys.argv[2]), int(os.environ["LOCAL_RANK"])
    Path(f"{meeting}.{rank}").touch()
    with ranks.joined(store=FileStore(meeting, count), rank=rank, world_size=count):
        try:
            serve()
        except (Interrupted, RunFailed) as error:
            sys.exit(error.code if isinstance(error, Interrupted) else str(error))
