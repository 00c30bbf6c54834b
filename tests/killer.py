"""`python killer.py SIGNAL PLACE STEP ARGUMENTS...` runs briskfit and signals it at that place."""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

import briskfit
from briskfit.cli.main import run
from briskfit.data.batches import TrainBatches
from briskfit.errors import Interrupted
from briskfit.training.callbacks.resume import Resume
from briskfit.training.classifier import Classifier

# Dropout, batch norm, augmentation, a schedule and a plateau. An epoch is 11 steps, 4 a burst.
EVERYTHING = (
    *("data=fashion_mnist", "model=convnet6", "augmentation=flip_shift_erasing", "schedule=cosine"),
    *("stopping=plateau", "batch_size=4", "data.val_fraction=0.82", "epochs=3", "accelerator=cpu"),
)


def plant(patch, act, place, step):
    """Call `act` once: before the batch of `step`, or in the first validation or save after it."""
    owner, name, reached = {
        "batch": (TrainBatches, "rows", lambda _, at: at >= step),
        "validation": (
            Classifier,
            "validation_step",
            lambda module, *_: module.global_step >= step,
        ),
        "save": (
            Path,
            "replace",
            lambda _, to: Path(to).suffix == ".ckpt" and int(Path(to).stem[-9:]) >= step,
        ),
    }[place]
    original, pending = getattr(owner, name), [act]

    def planted(self, batch, *more):
        if pending and reached(self, batch, *more):
            pending.pop()()
        return original(self, batch, *more)

    def validation_step(self, batch, batch_idx):  # Lightning reads the signature
        return planted(self, batch, batch_idx)

    patch(owner, name, validation_step if place == "validation" else planted)
    save_if_due = Resume._save_if_due
    patch(Resume, "_save_if_due", lambda self, trainer, _, can: save_if_due(self, trainer, 0, can))


def interrupt(*overrides, step, place="batch", signum=signal.SIGTERM, act=None):
    """Train until the signal, in this process. Returns whether it came before the end."""
    with pytest.MonkeyPatch.context() as patch:
        plant(patch.setattr, act or (lambda: signal.raise_signal(signum)), place, step)
        try:
            briskfit.train(*overrides)
        except Interrupted:
            return True
    return False


def killed(name, place, step, *words):
    """Run the command in a process that signals itself. It is forked from one that has paid the
    imports, which take far longer than these runs."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["briskfit.training.run", "briskfit.cli.training", "torch._dynamo", "pandas"]
    )
    with tempfile.NamedTemporaryFile("r") as err:
        child = processes.Process(
            target=_apart, args=(dict(os.environ), err.name, name, place, step, *words)
        )
        child.start()
        child.join(300)
        return child.exitcode, err.read()


def _apart(environment, err, *arguments):
    os.environ.update(environment)
    os.dup2(os.open(err, os.O_WRONLY), 2)
    main(*arguments)


def main(name, place, step, *words):
    plant(setattr, lambda: os.kill(os.getpid(), signal.Signals[name]), place, int(step))
    sys.exit(run(list(words)))


if __name__ == "__main__":
    main(*sys.argv[1:])
