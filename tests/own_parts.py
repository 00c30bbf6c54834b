"""Parts as a researcher would write them. Tests name them as `own_parts.NAME`."""

import os
import random
import signal
from collections import Counter, deque

import numpy as np
import torch
from lightning.pytorch import Callback, LightningDataModule
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset, random_split

from briskfit.lightning import Classifier

SEEN = Counter()


class Watcher(Callback):
    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        SEEN["batches", type(module), type(trainer.datamodule), module.automatic_optimization] += 1

    def on_before_optimizer_step(self, *_):
        SEEN["steps"] += 1

    def on_train_epoch_end(self, trainer, module):
        SEEN["epochs"] += "train_loss" in trainer.callback_metrics

    def on_test_end(self, *_):
        SEEN["tests"] += 1


class Jitter(Callback):
    """Changes the weights by its state, which needs pickling, and by all three generators."""

    def __init__(self):
        self.recent = deque(maxlen=3)

    def on_train_batch_end(self, trainer, module, outputs, *_):
        self.recent.append(np.float64(outputs["loss"]))
        noise = random.random() + np.random.rand() + torch.rand(()).item()
        next(module.parameters()).data += 1e-3 * noise * sum(self.recent)

    def state_dict(self):
        return {"recent": self.recent}

    def load_state_dict(self, state):
        self.recent = state["recent"]


class Stop(Callback):
    """Sends SIGTERM at the step that the environment names."""

    def on_train_batch_start(self, trainer, *_):
        if os.environ.get("STOP_AT") == str(trainer.global_step):
            del os.environ["STOP_AT"]
            signal.raise_signal(signal.SIGTERM)


class Focal(nn.Module):
    def __init__(self, gamma=2.0):
        super().__init__()
        self.gamma = gamma

    def forward(self, logits, labels):
        losses = nn.functional.cross_entropy(logits, labels, reduction="none")
        return ((1 - (-losses).exp()) ** self.gamma * losses).mean()


class Idle(Focal):
    """Its parameter has no effect, so only weight decay could move it."""

    def __init__(self):
        super().__init__()
        self.margin = nn.Parameter(torch.ones(2, 3))

    def forward(self, logits, labels):
        assert (self.margin == 1).all()
        return super().forward(logits, labels) + 0 * self.margin.sum()


class Logging(Callback):
    def on_train_batch_end(self, trainer, module, *_):
        module.log("by_step", float(trainer.global_step))

    def on_train_epoch_end(self, trainer, module):
        module.log("by_epoch", float(trainer.current_epoch))
        trainer.logger.log_metrics({"phase": "warm, or\nnot"}, trainer.global_step)


class Mixup(Classifier):
    def __init__(self, share=0.8, **kwargs):
        super().__init__(**kwargs)
        self.share = share

    def training_step(self, batch, batch_idx):
        inputs, labels = batch
        other = torch.randperm(len(labels))
        outputs = self(self.share * inputs + (1 - self.share) * inputs[other])
        losses = [nn.functional.cross_entropy(outputs, one) for one in (labels, labels[other])]
        return self.share * losses[0] + (1 - self.share) * losses[1]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.125)


class Saving(Classifier):
    """Its hooks do not call super, as those of a LightningModule need not."""

    def training_step(self, batch, batch_idx):
        return 2 * super().training_step((batch[0] + 1, batch[1]), batch_idx)

    def on_save_checkpoint(self, checkpoint):
        checkpoint["own"] = 1

    def on_load_checkpoint(self, checkpoint):
        assert checkpoint["own"] == 1


class Forgetful(Classifier):
    def __init__(self, model, num_classes):
        super().__init__(model, num_classes)


class Sharper(Classifier):
    def forward(self, inputs):
        return 2 * self.model(inputs)


class AsModel(Classifier):
    def __init__(self, num_classes):
        super().__init__(nn.Linear(4, num_classes), num_classes)


def write_signals(path, seed=0):
    labels = np.arange(160) % 2
    signals = np.random.default_rng(seed).normal(size=(160, 3, 50)) + labels[:, None, None]
    np.save(path, signals.astype(np.float32))


class Rows(Dataset):
    def __init__(self, path, rows):
        self.signals, self.rows = np.load(path, mmap_mode="r"), rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, at):
        return torch.tensor(self.signals[self.rows[at]]), self.rows[at] % 2


class Flowing(IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return (self.rows[at] for at in np.random.permutation(len(self.rows)))


class Signals(LightningDataModule):
    input_shape, num_classes, classes = (3, 50), 2, ("calm", "loud")

    def __init__(self, path, kind="shuffled", batch_size=16):
        super().__init__()
        self.path, self.kind, self.batch_size = path, kind, batch_size

    def train_dataloader(self):
        rows = Rows(self.path, range(96))
        if self.kind == "flowing":
            return DataLoader(Flowing(rows), self.batch_size)
        generator = torch.Generator().manual_seed(1) if self.kind == "generator" else None
        return DataLoader(rows, self.batch_size, shuffle=True, generator=generator)

    def val_dataloader(self):
        return DataLoader(Rows(self.path, range(96, 126)), 16)

    def test_dataloader(self):
        return DataLoader(Rows(self.path, range(126, 160)), 16, shuffle=True)


class Noise(LightningDataModule):
    """In the template's style: it splits, without a seed, each time that it is set up."""

    input_shape, num_classes = (30,), 2

    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault

    def setup(self, stage):
        draws = torch.Generator().manual_seed(0)
        rows = TensorDataset(torch.randn(400, 30, generator=draws), torch.arange(400) % 2)
        draws.seed()
        unseeded = draws if self.fault == "unseeded" else torch.default_generator
        self.parts = random_split(rows, [200 // self.trainer.world_size, 200], unseeded)

    def train_dataloader(self):
        return DataLoader(self.parts[0], 200)

    def test_dataloader(self):
        return DataLoader(self.parts[1], 200)

    def on_after_batch_transfer(self, batch, dataloader_idx):
        return (batch[0] * 2, batch[1]) if self.fault == "scaled" else batch


class Wrapping(Classifier):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.model = nn.Sequential(self.model)


class Keeping(Classifier):
    def __init__(self, model, num_classes, **kwargs):
        super().__init__(model, num_classes)
