"""What the steps that train share: a plan whose progress is shown, tracked and kept."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from decision_value.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from decision_value.training.loop import TrainingPlan


def monitored(work: Workspace, name: str, plan: "TrainingPlan") -> "TrainingPlan":
    """The plan with a checkpoint to resume from, and with each epoch sent to the tracker."""
    report = partial(work.tracker.epoch, name, most=plan.max_steps)
    return replace(plan, report=report, checkpoint=work.checkpoint(name))
