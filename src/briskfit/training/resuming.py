"""Continue or extend a run from its folder."""

import shutil
from dataclasses import replace
from pathlib import Path

from briskfit import files, progress
from briskfit.data.batches import Pace
from briskfit.errors import UserError
from briskfit.inference.pretrained import by_content
from briskfit.models.build import takes
from briskfit.runs import format1, naming
from briskfit.runs.code import digest
from briskfit.runs.folder import FINISHED, RunFolder
from briskfit.runs.identify import identify
from briskfit.runs.identity import Identity
from briskfit.runs.result import Result
from briskfit.settings import Component, Schedule
from briskfit.training.run import Request, claim, complete, read_and_plan, unfinished

_LENGTH = ("epochs", "max_steps")


def resume(folder: RunFolder, request: Request, new_length: bool) -> RunFolder:
    """Continue the run in `folder`. `new_length` says that the request sets epochs or max_steps."""
    result, plan = folder.read_result(), read_and_plan(request)
    stored = result.identity
    identity = identify(
        by_content(request.config), plan.dataset.digest(), str(plan.device), stored.extends
    )
    _require_same_run(folder, identity, stored, new_length)
    identity = _with_code_so_far(identity, stored)
    if plan.pace.total == result.planned_steps and result.is_finished:
        if any(identity.settings.get(key) != stored.settings.get(key) for key in _LENGTH):
            raise UserError(
                f"That leaves the run at its {result.steps:,} steps. It ends at epochs or at "
                "max_steps, whichever comes first: raise both."
            )
        progress.note(FINISHED)
        return folder

    source, command, explanation = folder, result.command, None
    if plan.pace.total != result.planned_steps:
        explanation = _explain_extension(plan.pace, plan.settings.schedule, result)
        identity = replace(identity, extends=result.steps)
        command = f"{command}\n{request.command}"
        if result.is_finished:
            if not any(source.checkpoints.glob("*.ckpt")):
                raise UserError(f"{source.path} has no checkpoints, so it cannot be extended.")
            folder = naming.folder_beside(source, identity)
    with unfinished(folder) as has_work:
        if has_work:
            if explanation:
                progress.note(explanation)
            request = request._replace(config=request.config | {"out": None}, command=command)
            record = claim(folder, plan, identity, request)
            if folder != source and not any(folder.checkpoints.glob("*.ckpt")):
                _copy_checkpoints(source.checkpoints, folder.checkpoints)
            complete(plan, record)
            return folder
    progress.note(FINISHED)
    return folder


def _require_same_run(
    folder: RunFolder, ours: Identity, stored: Identity, new_length: bool
) -> None:
    if ours.data != stored.data:
        raise UserError(
            f"The data has changed since {folder.path} was started, or this release reads it "
            "differently, so it cannot be continued. Point data.path to the original, or "
            "start a new run with `briskfit train`."
        )
    free = (_LENGTH if new_length else ()) + (format1.CHANGED if not stored.defaults else ())
    for key in stored.computing | (ours.computing if stored.defaults else {}):
        if key not in free and ours.settings.get(key) != stored.settings.get(key):
            raise UserError(f"{folder.config} was edited: {key} was {stored.settings.get(key)}.")
    if ours.device != stored.device:
        progress.note(
            "The device has changed since this run started, so its weights may differ slightly "
            "from those of an unbroken run."
        )


def _with_code_so_far(ours: Identity, stored: Identity) -> Identity:
    """A run that two versions of the code have trained must pass for neither's."""
    if stored.code.endswith(ours.code):
        return replace(ours, code=stored.code)
    progress.note(
        "The code has changed since this run started: briskfit's, or a part of your own. The "
        "earlier steps were taken with the old code. `briskfit train` would start anew."
    )
    return replace(ours, code=f"{digest(stored.code, ours.code)[:6]}+{ours.code}")


def _explain_extension(pace: Pace, schedule: Schedule | Component, result: Result) -> str:
    done, total = result.steps, pace.total
    if total < done or (total <= done and result.is_finished):
        raise UserError(
            f"The run is at step {done:,} (epoch {done / pace.epoch:g}) already; epochs and "
            f"max_steps would end it at step {total:,}. Give a larger number."
        )
    if result.members and all(one.stop_reason in ("plateau", "callback") for one in result.members):
        raise UserError(
            "This run stopped on a plateau or by a callback, not for lack of epochs, so more "
            "would change nothing. Train a new one with a higher patience, or with stopping=none."
        )
    if isinstance(schedule, Component) and takes(schedule.target, "total_steps"):
        raise UserError(f"{schedule.name} is made for the run's first length. Train a longer one.")
    if isinstance(schedule, Component):
        what = f"{schedule.name} goes on from where it is."
    elif schedule.kind == "constant":
        what = "The learning rate stays constant."
    else:
        what = (
            f"The {schedule.kind} schedule is stretched to the new length: the learning rate jumps "
            "to that curve's value at this step, and falls to zero again."
        )
    return f"Going on from step {done:,} to step {total:,}. {what}"


def _copy_checkpoints(source: Path, target: Path) -> None:
    """All or none, so that a kill cannot leave some members without theirs."""
    staging = target.with_name(".checkpoints")
    staging.mkdir(exist_ok=True)
    for path in source.glob("*.ckpt"):
        with path.open("rb") as original, files.atomic(staging / path.name) as copy:
            shutil.copyfileobj(original, copy)
    staging.replace(target)
