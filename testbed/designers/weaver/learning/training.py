"""Train weights for a catalogue."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed import InputError, RunError
from testbed.designers.learning.training import one_thread
from testbed.designers.weaver.catalogue import Catalogue
from testbed.designers.weaver.learning import weights
from testbed.designers.weaver.learning.course import Course
from testbed.designers.weaver.learning.settings import Settings
from testbed.designers.weaver.learning.trainer import Trainer

SAVE_EVERY = 500  # episodes


class Progress(NamedTuple):
    episodes: int
    planned: int
    solved: float  # the share of the episodes since the last report

    def __str__(self) -> str:
        return (
            f"{self.episodes:,} of {self.planned:,} episodes: "
            f"{self.solved:.0%} of the latest met no dead end"
        )


def train(
    catalogue: Catalogue,
    settings: Settings,
    out: Path,
    report: Callable[[Progress], None] = lambda _: None,
) -> None:
    """Write weights to `out` as they improve. A run goes on from the checkpoint beside them."""
    saved = out.with_name(f"{out.name}.checkpoint")
    if out.exists():
        _refuse_other_files(out)
    with one_thread():
        course = Course(catalogue, settings)
        trainer = Trainer(course, settings)
        if saved.exists():
            trainer.resume(saved)
        if trainer.episodes > settings.episodes:
            raise InputError(
                f"{saved}: this run is already at {trainer.episodes:,} episodes; "
                "ask for at least as many, or delete the checkpoint to start afresh"
            )
        while True:
            solved: list[bool] = []
            while len(solved) < SAVE_EVERY and trainer.episodes < settings.episodes:
                solved += [episode.end.solved for episode in trainer.round()]
            if not all(np.isfinite(array).all() for array in trainer.agent.average.values()):
                raise RunError("the weights grew without bound; lower learning_rate")
            so_far = settings.model_copy(update={"episodes": trainer.episodes})
            weights.save(out, catalogue, so_far, course.usual_cost, trainer.agent.average)
            trainer.save(saved)
            if solved:
                report(Progress(trainer.episodes, settings.episodes, sum(solved) / len(solved)))
            if trainer.episodes == settings.episodes:
                return


def _refuse_other_files(out: Path) -> None:
    try:
        weights.read(out)
    except InputError:
        raise InputError(
            f"{out}: exists and holds no weights, so it is left alone; write to another file"
        ) from None
