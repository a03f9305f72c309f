"""`train` and `resume`: the library's side of `edgeskin train`."""

import os
from pathlib import Path

from edgeskin.data.dataset import open_dataset
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.errors import require_extra
from edgeskin.files import check_new_folder
from edgeskin.progress import SILENT, Progress
from edgeskin.train.plan import TrainOptions, plan_run
from edgeskin.train.run import Run

_TAKEN = "Choose another --out, or pass --resume to go on with it."


def train(
    data: Path | str,
    out: Path | str,
    options: TrainOptions | None = None,
    progress: Progress = SILENT,
) -> Run:
    """Check and split a dataset, train on it, and leave a run folder at `out`."""
    require_extra("train", "Training")
    options, out = options or TrainOptions(), Path(out)
    # In a cluster, each worker checks before it joins, and the first writes only after all have.
    check_new_folder(out, _TAKEN)
    plan = plan_run(Path(data), options, progress)
    run = Run(out, plan.config)

    from edgeskin.train.trainer import Trainer

    trainer = Trainer(run, plan.members, progress)
    trainer.initialise()
    if trainer.writes:
        check_new_folder(out, _TAKEN)
        run.create(plan.members, plan.trained, plan.tuned)
    trainer.fit(resumes=False, tensorboard=options.tensorboard)
    return run


def resume(
    out: Path | str,
    data: Path | str | None = None,
    table: TableOptions = NO_OPTIONS,
    progress: Progress = SILENT,
    *,
    tensorboard: bool = False,
) -> Run:
    """Go on with an interrupted run, by its own saved options. `data`: the dataset, if it moved."""
    require_extra("train", "Training")
    run = Run.open(out)
    if run.summary() is not None:
        progress.note(f"{run.path} has finished already. To train it further, use --weights.")
        return run
    moved = data is not None and os.path.abspath(data) != os.path.abspath(run.config.data)
    members = run.members_in(open_dataset(data, table, progress)) if data and moved else run.members

    from edgeskin.train.trainer import Trainer

    trainer = Trainer(run, members, progress)
    if trainer.needs_initial_weights:
        trainer.initialise()
    trainer.fit(resumes=True, tensorboard=tensorboard)
    return run
