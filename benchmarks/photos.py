"""The recipes for photographs beside the usual fine-tuning script.

python benchmarks/photos.py FOLDER [--whole-script] [PART ...]

FOLDER has train/ and test/, with a folder for each class. briskfit's times are those of the whole
command, from empty caches but with the weights downloaded. The script's leave out its imports.
"""

import argparse
import os
from pathlib import Path

import baselines
from bench import header, machine, python, row, scratch, timed
from huggingface_hub import constants

import briskfit
from briskfit.models.pretrained import DEFAULT
from briskfit.models.weights import weights_file

FAST = "mobilenetv3_large_100.ra_in1k"
# Each with its overrides, and whether it finds the caches as the one before it left them.
PARTS = {
    "photos": ((), False),
    "again": (("seed=1",), True),
    "float32": (("precision=float32",), False),
    "fast": ((f"model.name={FAST}",), False),
    "finetune": (("experiment=photos_finetune",), False),
}
EPOCHS, TIMED_BATCHES = 25, 30


def script(folder: Path, whole: bool) -> tuple[float, str]:
    """Its seconds and its accuracy. Unless `whole`, a few batches are timed and scaled."""
    if whole:
        seconds, accuracies = timed(list, baselines.photos_script(folder, EPOCHS))
        return seconds, f"{accuracies[-1]:.1%}"
    epochs = baselines.photos_script(folder, 2, TIMED_BATCHES)
    next(epochs)  # which also builds the network
    batches = len(list(folder.glob("train/*/*"))) / 4
    return timed(next, epochs)[0] * batches / TIMED_BATCHES * EPOCHS, "not run to its end"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--whole-script", action="store_true")
    options = parser.parse_intermixed_args()
    os.environ["HF_HUB_CACHE"] = constants.HF_HUB_CACHE  # stays where it is, unlike our caches
    for name in (DEFAULT, FAST):
        weights_file(name, True)

    print(machine())
    header("run", "validation", "test", "seconds", "times the script's speed")
    usual, accuracy = script(options.folder, options.whole_script)
    row("the script", "", accuracy, f"{usual:.0f}", 1)
    command = ("-m", "briskfit", "train", "data=images", f"data.path={options.folder}")
    with scratch() as root:
        for name in options.parts:
            overrides, is_cached = PARTS[name]
            if not is_cached:
                os.environ["XDG_CACHE_HOME"] = str(root / f"{name}-cache")
            seconds, _ = timed(python, *command, "accelerator=cpu", f"out={name}", *overrides)
            result = briskfit.Run(name).result
            scores = (f"{result[part]['accuracy']:.1%}" for part in ("val", "test"))
            row(name, *scores, f"{seconds:.0f}", f"{usual / seconds:.0f}")


if __name__ == "__main__":
    main()
