"""Settings that are each right, and cannot be honoured together."""

from importlib.util import find_spec

from briskfit.errors import UserError, missing_extra
from briskfit.settings import RECORDER, RESUME, Augmentation, Settings, Stopping
from briskfit.settings.data import APPLIES, Data

# The Trainer's arguments that briskfit sets, and what to use in their place.
_SET_FOR_THE_TRAINER = {
    "accelerator": "accelerator=cpu or accelerator=gpu",
    **dict.fromkeys(("devices", "strategy", "use_distributed_sampler"), "devices=N"),
    **dict.fromkeys(("num_nodes", "plugins"), "devices=N, under torchrun for several nodes"),
    "precision": "precision",
    "max_epochs": "epochs",
    **dict.fromkeys(("max_steps", "fast_dev_run"), "max_steps"),
    "logger": "logger",
    "callbacks": "+callbacks.NAME._target_=...",
    "enable_checkpointing": "callbacks.resume=null, to save none",
    "default_root_dir": "runs_dir or out",
    "limit_test_batches": "data.test_fraction",
    "_target_": "+trainer.NAME=VALUE for each of its arguments",
}
_FOR_RARE_CLASSES = ("class_weight", "class_weights", "pos_weight", "scale_pos_weight")


def no_such_setting(key: str, advice: str) -> str:
    if key.rpartition(".")[2] in _FOR_RARE_CLASSES:
        advice = (
            "For a rare class use metric=balanced_accuracy or metric=f1: that moves the decision "
            "threshold as weights would, and leaves the probabilities true."
        )
    elif key == "ckpt_path":
        advice = "The same command continues an interrupted run, and so does `briskfit resume RUN`."
    elif key.startswith("trainer.") and key[8:] in _SET_FOR_THE_TRAINER:
        advice = f"Use {_SET_FOR_THE_TRAINER[key[8:]]}."
    elif key.startswith(("trainer.", "callbacks.", "metrics.")):
        advice = f"A new one takes a plus: +{key}=..."
    return f"there is no such setting. {advice}"


def check_together(settings: Settings) -> None:
    data = settings.data
    if settings.folds != 1 and data.val_fraction is not None:
        raise UserError(
            f"folds={settings.folds} and data.val_fraction={data.val_fraction} both choose the "
            "validation rows. Give one of them."
        )
    if settings.loss != "cross_entropy" and settings.label_smoothing:
        raise UserError("label_smoothing goes with loss=cross_entropy only. Set label_smoothing=0.")
    if settings.devices > 1 and settings.optimizer.name == "LBFGS":
        raise UserError("optimizer=lbfgs cannot be split over processes. Use devices=1.")
    if settings.stopping.kind == "none" and settings.stopping != Stopping():
        raise UserError("stopping=none takes no settings. Use stopping=plateau.")
    uses_tensorboard = settings.logger and settings.logger.name == "TensorBoardLogger"
    if uses_tensorboard and not (find_spec("tensorboard") or find_spec("tensorboardX")):
        raise missing_extra("logger=tensorboard", "tensorboard")
    if isinstance(data.source, str):
        for name in vars(data).keys() - APPLIES[data.source]:
            if getattr(data, name) != getattr(Data(), name):
                raise UserError(f"data.{name} does not apply to data={data.source}. Leave it out.")
    _check_own_parts(settings)


def _check_own_parts(settings: Settings) -> None:
    if name := min(settings.trainer.keys() & _SET_FOR_THE_TRAINER.keys(), default=None):
        raise UserError(f"trainer.{name} is set by briskfit. Use {_SET_FOR_THE_TRAINER[name]}.")
    if RECORDER not in (callback.target for callback in settings.callbacks.values()):
        raise UserError("callbacks.recorder writes the run's history and result. Leave it in.")
    for name, callback in settings.callbacks.items():
        if callback.target == RESUME and {"folder", "prefix"} & callback.arguments.keys():
            raise UserError(f"callbacks.{name} saves in the run's own folder. Use runs_dir or out.")
    if settings.datamodule:
        for key, usual in (
            ("folds", 1),
            ("devices", 1),
            ("bins", 0),
            ("augmentation", Augmentation()),
        ):
            if getattr(settings, key) != usual:
                raise UserError(
                    f"{key} cannot be applied to {settings.datamodule.name}, which makes its own "
                    f"batches. Use {key}={usual if isinstance(usual, int) else 'none'}."
                )
