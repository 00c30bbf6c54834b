"""The commands and their options. Nothing heavy is imported here, so help is instant."""

import argparse
from importlib import resources
from pathlib import Path
from typing import Any, NoReturn

from briskfit.errors import UserError, did_you_mean, suggestion

_GROUPS = (
    "experiment",
    "data",
    "model",
    "optimizer",
    "loss",
    "schedule",
    "augmentation",
    "stopping",
    "callbacks",
    "accelerator",
    "logger",
)
_TRAIN_HELP = """\
examples:
  briskfit train
  briskfit train experiment=mnist_mlp accelerator=cpu
  briskfit train data=fashion_mnist model=convnet6 optimizer=sgd optimizer.lr=0.01
  briskfit train data=table data.path=penguins.csv data.target=species
  briskfit train data=images data.path=photos
  briskfit train -m experiment=iris_bp model.activations=sigmoid,relu,tanh repeats=100

config groups:
{groups}

Other keys include seed, epochs, max_steps, batch_size, folds, repeats, devices, runs_dir, out
and fresh. `--cfg job` prints every key with its value.
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str = "") -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            prog, None, description, epilog, formatter_class=formatter, allow_abbrev=False
        )

    def error(self, message: str) -> NoReturn:
        unknown = [
            word
            for word in message.partition("unrecognized arguments:")[2].split()
            if word.startswith("-")
        ]
        if unknown:
            option = unknown[0].partition("=")[0]
            advice = suggestion(option, self._option_string_actions)
            if self.prog.endswith(("train", "resume")):
                key = option.lstrip("-").replace("-", "_")
                advice = did_you_mean(option, self._option_string_actions) or (
                    f"Settings are written without dashes, as in {key}=VALUE."
                )
            message = f"there is no option {option}. {advice}"
        raise UserError(f"{self.prog}: {message}\nSee `{self.prog} --help`.")


def _run(parser: _Parser, about: str = "a run folder, or its model.safetensors") -> None:
    parser.add_argument("run", metavar="RUN", type=_path, help=about)


def _path(typed: str) -> Path:
    return Path(typed).expanduser()


def _output(parser: _Parser, about: str, **more: Any) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", type=_path, help=about, **more)
    parser.add_argument(
        "--force", action="store_true", help="let -o replace a file that this command did not write"
    )


def _config_dir(parser: _Parser) -> None:
    parser.add_argument(
        "--config-dir", "-cd", metavar="DIR", help="a folder with configs and classes of your own"
    )


def _trust(parser: _Parser) -> None:
    parser.add_argument(
        "--trust", action="store_true", help="import the model class of your own that the run names"
    )
    _config_dir(parser)


def _reading(parser: _Parser) -> None:
    group = parser.add_argument_group("for a table that could be read two ways")
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether its first row is a header"
    )
    group.add_argument("--decimal", choices=("point", "comma"), help="its decimal mark")
    group.add_argument(
        "--day-first",
        action=argparse.BooleanOptionalAction,
        help="whether 01/02/2024 is in February",
    )
    group.add_argument("--sheet", help="of a workbook: a name or a 0-based position")


def _threshold(parser: _Parser) -> None:
    about = "predict the rarer of two classes from this probability on"
    parser.add_argument("--threshold", metavar="P", type=float, help=about)
    parser.add_argument("--positive", metavar="CLASS", help="the class that --threshold is for")


def _train(parser: _Parser) -> None:
    conf = resources.files("briskfit.conf")
    options = {
        group: sorted(file.name.removesuffix(".yaml") for file in (conf / group).iterdir())
        for group in _GROUPS
    }
    parser.epilog = _TRAIN_HELP.format(
        groups="\n".join(f"  {group:<13} {', '.join(names)}" for group, names in options.items())
    )
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", help="Hydra overrides")
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="sweep over values with commas between them"
    )
    parser.add_argument(
        "-c", "--cfg", choices=("job", "hydra", "all"), help="print the config instead of training"
    )
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument("-p", "--package", help="with --cfg, print only this part")
    _config_dir(parser)
    parser.add_argument(
        "--config-path", "-cp", metavar="DIR", help="a folder searched before briskfit's configs"
    )
    parser.add_argument(
        "--config-name", "-cn", metavar="NAME", default="train", help="another primary config"
    )
    topics = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
    parser.add_argument(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=topics,
        metavar="TOPIC",
        help="Hydra's own view",
    )
    parser.add_argument("--hydra-help", action="store_true", help="Hydra's own help")
    parser.add_argument(
        "-sc",
        "--shell-completion",
        action="store_true",
        help='eval "$(briskfit train -sc install=bash)"',
    )


def _resume(parser: _Parser) -> None:
    _run(parser, "a run folder")
    about = "epochs, max_steps, accelerator, devices, data.path or data.test_path"
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", default=[], help=about)
    _config_dir(parser)


def _compare(parser: _Parser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", nargs="?", type=_path, default="runs", help="by default, runs"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a list, best first")
    form.add_argument("--csv", action="store_true", help="print a line for each run")
    parser.add_argument(
        "--all-tests", action="store_true", help="show every test score, not only the winner's"
    )
    parser.add_argument(
        "--metric",
        metavar="NAME",
        help="accuracy, balanced_accuracy, f1, roc_auc, pr_auc or loss; by default the runs' own",
    )


def _evaluate(parser: _Parser) -> None:
    _run(parser)
    parser.add_argument(
        "data", metavar="DATA", nargs="?", type=_path, help="by default, the run's test rows"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--part", choices=("test", "val"), help="of the run's own rows; val is the out-of-fold ones"
    )
    _output(parser, "also write a CSV file, with a line for each row")
    _threshold(parser)
    _trust(parser)
    _reading(parser)


def _predict(parser: _Parser) -> None:
    _run(parser)
    parser.add_argument(
        "input", metavar="INPUT", type=_path, help="a table, a picture or a folder of pictures"
    )
    _output(parser, "a CSV file; by default, standard output")
    parser.add_argument(
        "--keep",
        metavar="COLUMN",
        nargs="+",
        action="extend",
        help="copy these columns of the input, as they were written",
    )
    parser.add_argument("--number", metavar="NAME", help="add a column that counts the rows from 1")
    parser.add_argument(
        "--name", default="prediction", help="the name of the column of predictions"
    )
    parser.add_argument(
        "--no-probabilities", action="store_true", help="write the predictions alone"
    )
    _threshold(parser)
    _trust(parser)
    _reading(parser)


def _serve(parser: _Parser) -> None:
    _run(parser)
    parser.add_argument(
        "--port", type=int, default=8000, help="by default 8000; 0 finds a free one"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="by default 127.0.0.1, which only this machine reaches"
    )
    parser.add_argument(
        "--max-mb", type=float, default=10, metavar="MB", help="the largest request; by default 10"
    )
    _threshold(parser)
    _trust(parser)


def _export(parser: _Parser) -> None:
    _run(parser)
    _output(parser, "the ONNX file", required=True)
    _trust(parser)


def _report(parser: _Parser) -> None:
    _run(parser, "a run folder, or a folder of runs")
    _output(parser, "by default, report-NAME.html in the working folder")
    _trust(parser)


COMMANDS = {
    "train": (_train, "Train a model, continue that same run, or sweep over settings."),
    "resume": (_resume, "Continue or extend a run from its folder."),
    "compare": (_compare, "Rank the runs in a folder on their validation rows."),
    "evaluate": (_evaluate, "Score a model on its test rows or on new labelled data."),
    "predict": (_predict, "Predict from a table or from pictures."),
    "serve": (_serve, "Answer requests for predictions over HTTP."),
    "export": (_export, "Write a model as ONNX, with its preprocessing inside."),
    "report": (_report, "Write an HTML report of a run or a folder of runs."),
}
OVERVIEW = (
    "usage: briskfit COMMAND ...\n\nTrain small neural classifiers.\n\n"
    + "".join(f"  {name:<9} {about}\n" for name, (_, about) in COMMANDS.items())
    + "\nStart with `briskfit train`. Each command has its own --help; --version gives the version."
)


def parse(command: str, words: list[str]) -> argparse.Namespace:
    if command not in COMMANDS:
        advice = (
            f"Did you mean `briskfit train {command}`?"
            if "=" in command
            else suggestion(command, COMMANDS)
        )
        raise UserError(f"There is no command {command}. {advice}")
    add_arguments, about = COMMANDS[command]
    parser = _Parser(f"briskfit {command}", about)
    add_arguments(parser)
    return parser.parse_intermixed_args(words)
