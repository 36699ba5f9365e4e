"""What the steps that train share: a plan whose progress is shown, tracked and kept."""

import logging
from dataclasses import replace

from decision_value.pipeline.workspace import Workspace
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan

log = logging.getLogger(__name__)


def monitored(work: Workspace, name: str, plan: TrainingPlan) -> TrainingPlan:
    """The plan with a checkpoint to resume from, and with each epoch logged and sent to the tracker."""

    def report(metrics: Metrics, step: int) -> None:
        error = metrics["validation_error"]
        log.info("  %s step %d of at most %d: validation error %.5g", name, step, plan.max_steps, error)
        work.tracker.metrics({f"{name}/{key}": value for key, value in metrics.items()}, step)

    return replace(plan, report=report, checkpoint=work.checkpoint(name))
