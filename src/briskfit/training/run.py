"""A run from start to end: read, plan, name, fit, score, write."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import torch

from briskfit import files, progress
from briskfit.data.dataset import Dataset
from briskfit.data.overview import overview
from briskfit.data.sources import load_dataset
from briskfit.data.streamed import survey
from briskfit.errors import Interrupted, RunFailed, UserError
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.model_file import model_bytes
from briskfit.inference.pretrained import announcement, by_content, with_trunk
from briskfit.runs import naming
from briskfit.runs.code import forget_edited_modules
from briskfit.runs.folder import FINISHED, RunFolder
from briskfit.runs.identify import identify
from briskfit.runs.identity import Identity
from briskfit.runs.record import Record
from briskfit.runs.result import DataFacts, Result
from briskfit.scoring.mixing import fit_mixtures
from briskfit.scoring.outputs import resident_outputs, streamed_outputs
from briskfit.scoring.run_scores import score_run
from briskfit.settings import Data, Settings
from briskfit.training import transfer
from briskfit.training.devices import ranks
from briskfit.training.devices.choice import computing_on, require_gpu
from briskfit.training.fit import Fitted, fit, is_objection, make_trainer, quiet_lightning
from briskfit.training.plan import Plan, make_plan


class Request(NamedTuple):
    settings: Settings
    config: dict[str, Any]  # the same, as it is stored
    command: str
    load: Callable[[Data], Dataset] = load_dataset
    sweep: str | None = None  # see `naming.Wanted`


class Ended(NamedTuple):
    folder: RunFolder
    was_finished: bool  # before this request


def start(request: Request) -> Ended:
    """Train the run that the request describes, or as much of it as is missing."""
    settings, plan = request.settings, read_and_plan(request)
    identity = identify(by_content(request.config), plan.dataset.digest(), str(plan.device))
    wanted = naming.Wanted(identity, settings.fresh, request.sweep)
    if settings.out:
        folder = naming.named_folder(Path(settings.out).expanduser(), wanted)
    else:
        name = naming.readable_name(Path(plan.dataset.name).stem, settings.model.name)
        folder = naming.fingerprinted_folder(Path(settings.runs_dir).expanduser(), name, wanted)

    with unfinished(folder) as has_work:
        if folder.holds_run and folder.read_result().identity.task != identity.task:
            raise UserError(f"{folder.path} was just taken by another run.")
        if has_work:
            complete(plan, claim(folder, plan, identity, request))
            return Ended(folder, was_finished=False)
    progress.status(f"{FINISHED} To train it again, add fresh=true.")
    if settings.logger:
        progress.note("As nothing was trained, the logger was given nothing.")
    return Ended(folder, was_finished=True)


def read_and_plan(request: Request) -> Plan:
    settings = request.settings
    forget_edited_modules()
    if settings.accelerator == "gpu":
        require_gpu(settings.devices)
    if settings.datamodule:
        stream, dataset = survey(settings)
        plan = make_plan(settings, dataset, stream)
    else:
        settings, trunk = with_trunk(settings)
        plan = make_plan(settings, request.load(settings.data), trunk=trunk)
    if settings.follows_steps:  # for a refusal before there is a folder
        with quiet_lightning(), computing_on(plan.device):
            make_trainer(plan, Path(), plan.parts.callbacks({}), None)
    return plan


@contextlib.contextmanager
def unfinished(folder: RunFolder) -> Iterator[bool]:
    """Whether the run has work left; if so, its lock is held."""
    if folder.is_finished():  # asked before locking, as the folder may be read-only
        yield False
    else:
        with folder.locked():
            yield not folder.is_finished()


def claim(folder: RunFolder, plan: Plan, identity: Identity, request: Request) -> Record:
    """Make the folder this run's, marked as a SIGKILL would leave it."""
    dataset, schema = plan.dataset, plan.dataset.schema
    features = [column.name for column in schema.columns]
    result = Result(
        parameters=plan.trial.parameters,
        device=plan.device.type,
        stepping=plan.stepping,
        data=DataFacts(
            *(dataset.name, len(dataset.labels), plan.epoch_rows, schema.classes, features),
            *(dataset.ignored, schema.target, schema.picture_shape, dataset.notes),
        ),
        steps_per_epoch=plan.pace.epoch,
        planned_steps=plan.pace.total,
        threads=torch.get_num_threads(),
        command=request.command,
        sweep=request.sweep,
        versions=_versions(),
        identity=identity,
    )
    record = Record(folder, result)
    folder.write_config(request.config)
    record.save()
    return record


def complete(plan: Plan, record: Record) -> None:
    """Bring a claimed run to its end, or record why it failed."""
    folder = record.folder
    _announce(plan)
    try:
        plan = transfer.started(plan, folder.path)
        with ranks.in_every_process(plan.device, (plan, folder.path)):
            fitted = fit(plan, folder.path, record)
        _finish(plan, fitted, record)
    except Interrupted as interruption:
        interruption.advice = f"Continue with: {folder.resume_command}"
        raise
    except Exception as error:
        is_mistake = isinstance(error, UserError) or (
            plan.stepping == "single" and is_objection(error)
        )
        expected = is_mistake or isinstance(error, RunFailed | OSError)
        message = str(error) if expected else f"{type(error).__name__}: {error}"
        record.result = replace(record.result, status="failed", stop_reason="error", error=message)
        with contextlib.suppress(OSError):
            record.save()
        if is_mistake:
            raise UserError(message) from error
        if isinstance(error, OSError):
            message += f"\nEarlier saves are intact. Continue with: {folder.resume_command}"
        failure = RunFailed(message)
        failure.folder, failure.is_expected = folder.path, expected
        raise failure from error


def _announce(plan: Plan) -> None:
    for line in overview(plan.dataset):
        progress.note(line)
    if plan.trunk:
        progress.note(announcement(plan.settings.model))
    members = f"{len(plan.splits)} × " if len(plan.splits) > 1 else ""
    reason = f" ({plan.device.reason})" if plan.device.reason else ""
    progress.status(
        f"Training {members}{plan.settings.model.name} ({plan.trial.parameters:,} parameters) on "
        f"{plan.epoch_rows:,} rows of {plan.dataset.name}, on {plan.device}{reason}."
    )
    for remark in plan.parts.remarks(is_stacked=len(plan.stacks[0]) > 1):
        progress.note(remark)
    if plan.no_graph:
        progress.note(f"Steps run eagerly, not as a CUDA graph: {plan.no_graph}.")
    elif plan.stepping == "graph":
        progress.note("Each step is replayed as one CUDA graph.")


def _finish(plan: Plan, fitted: Fitted, record: Record) -> None:
    settings, ensemble = plan.settings, Ensemble(plan.blueprint, fitted.members)
    with computing_on(plan.device), quiet_lightning():
        ensemble.to(plan.device.type)
        if plan.stream:
            outputs = streamed_outputs(
                ensemble, plan.stream.build(), plan.dataset, plan.device.type
            )
        elif plan.trunk:
            ensemble, outputs = transfer.finished(plan, ensemble)
        else:
            fit_mixtures(ensemble, plan.dataset, plan.splits)
            outputs = resident_outputs(ensemble, plan.dataset, plan.splits)
        scored = score_run(
            ensemble, outputs, plan.dataset, plan.splits, settings, plan.parts.metrics()
        )
    files.write(record.folder.model, model_bytes(ensemble))
    scored.held_out.save(record.folder.held_out)
    members = [
        replace(member, val=val, test=test)
        for member, (val, test) in zip(record.members, scored.members, strict=True)
    ]
    for logger in fitted.loggers if scored.test else ():
        logger.log_metrics(scored.test.numbers("test_"), record.result.steps)  # type: ignore[union-attr]
        logger.finalize("success")
    if plan.frozen and ensemble.trunk:
        record.result.data.notes = [*plan.dataset.notes, transfer.STAYS_FROZEN]
    reason = Counter(member.stop_reason for member in members).most_common(1)[0][0]
    record.finish(members=members, stop_reason=reason, **scored.for_the_result())


@cache
def _versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("briskfit", "torch", "lightning")}
    return {**packages, "python": sys.version.split()[0]}
