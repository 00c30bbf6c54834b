"""Stop once the validation score has stopped gaining."""

from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from briskfit.errors import UserError
from briskfit.settings import Stopping
from briskfit.training.internals import epochs_done

_ROUNDING = 1e-9


class AccuracyPlateau(Callback):
    """Stops training on a plateau of validation accuracy, and leaves the best weights in place.

    After `warmup` epochs it checks every `interval` epochs. It stops after `patience` checks in a
    row that gain less than `min_gain` on the last one that did gain. The best weights are those
    of the check with the highest accuracy; ties go to the lower loss. Each member of a stack has
    its own stop and best weights.

    `metric` follows another score than accuracy. It works with `Classifier`, and with any module
    that logs `val_accuracy` or that other score (and `val_loss`).
    """

    def __init__(
        self,
        warmup: int = Stopping.warmup,
        interval: int = Stopping.interval,
        min_gain: float = Stopping.min_gain,
        patience: int = Stopping.patience,
        metric: str = "accuracy",
    ) -> None:
        self.metric = metric
        self.warmup, self.interval = warmup, interval
        self.min_gain, self.patience = min_gain, patience
        self._forget()

    def _forget(self) -> None:
        self._last_check: float = self.warmup
        self._state: dict[str, Tensor] = {}  # one value a member
        self._best_weights: dict[str, Tensor] = {}
        self._validated: dict[str, Tensor] = {}

    @property
    def stopped_at(self) -> list[int]:
        """Each member's last step, or 0 if it has not reached a plateau."""
        return self._state["stopped_at"].tolist() if self._state else []

    @property
    def best_steps(self) -> list[int]:
        return self._state["best_step"].tolist() if self._state else []

    @property
    def stop_reason(self) -> str | None:
        return "plateau" if self.stopped_at and all(self.stopped_at) else None

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit" and trainer.global_step == 0:  # a checkpoint is restored after this
            self._forget()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.enable_validation or not any(trainer.num_val_batches or [True]):
            raise UserError("AccuracyPlateau needs validation rows, and this Trainer has none.")
        trainer.should_stop |= self.stop_reason is not None

    def _is_due(self, trainer: Trainer) -> bool:
        return epochs_done(trainer) >= self._last_check + self.interval - _ROUNDING

    def on_validation_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # These are the weights that get the score: an averaging callback has swapped its own in.
        is_check = trainer.state.fn == "fit" and not trainer.sanity_checking
        if is_check and not self._validated and self._is_due(trainer):
            self._validated = _weights(trainer.lightning_module)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        accuracy, loss = _validation_scores(trainer, pl_module, self.metric)
        state = self._state = self._state or {
            **dict.fromkeys(("best_accuracy", "best_loss", "reference"), accuracy - torch.inf),
            **dict.fromkeys(("best_step", "stale", "stopped_at"), torch.zeros_like(loss).long()),
        }
        step = torch.full_like(state["stale"], trainer.global_step)
        state.update(accuracy=accuracy, loss=loss, step=step)
        if not self._validated:
            return

        self._last_check = epochs_done(trainer)
        self._keep_if_better(self._validated)
        self._validated = {}
        gained = accuracy - state["reference"] >= self.min_gain - _ROUNDING
        state["reference"] = accuracy.where(gained, state["reference"])
        state["stale"] = (state["stale"] + 1) * ~gained
        stops = (state["stale"] >= self.patience) & (state["stopped_at"] == 0)
        state["stopped_at"] = step.where(stops, state["stopped_at"])
        trainer.should_stop |= self.stop_reason is not None

    def _keep_if_better(self, validated: dict[str, Tensor]) -> None:
        state = self._state
        accuracy, best = state["accuracy"], state["best_accuracy"]
        better = (accuracy > best) | ((accuracy == best) & (state["loss"] < state["best_loss"]))
        better &= state["stopped_at"] == 0
        for name in ("accuracy", "loss", "step"):
            state[f"best_{name}"] = state[name].where(better, state[f"best_{name}"])
        if better.all():
            self._best_weights = validated
        elif better.any():
            for name, weights in validated.items():
                self._best_weights[name][better] = weights[better]

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._state:
            if self._state["step"][0] == trainer.global_step:
                self._keep_if_better(_weights(pl_module))  # it may have ended between two checks
            pl_module.load_state_dict(self._best_weights or pl_module.state_dict())

    def state_dict(self) -> dict[str, Any]:
        return {"last_check": self._last_check, "state": self._state, "best": self._best_weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._last_check, self._state = state_dict["last_check"], state_dict["state"]
        self._best_weights = state_dict["best"]


def _weights(module: LightningModule) -> dict[str, Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in module.state_dict().items()}


def _validation_scores(
    trainer: Trainer, module: LightningModule, metric: str
) -> tuple[Tensor, Tensor]:
    """The score to follow, such that more is better, and the loss: a value for each member."""
    if metric in (scores := getattr(module, "scores", {}).get("val", {})):
        followed, loss = (torch.from_numpy(scores[name]) for name in (metric, "loss"))
    elif f"val_{metric}" in (logged := trainer.callback_metrics):
        values = [float(logged.get(f"val_{name}", 0)) for name in (metric, "loss")]
        followed, loss = torch.tensor(trainer.strategy.broadcast(values), dtype=torch.float64)[
            :, None
        ]
    else:
        raise UserError(f"AccuracyPlateau needs val_{metric}; the module logs {list(logged)}.")
    # A score that these rows leave undefined, for lack of a class, yields to the loss.
    return -loss if metric == "loss" else followed.where(~followed.isnan(), -loss), loss
