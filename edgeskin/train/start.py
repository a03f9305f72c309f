"""`train` and `resume`: the library's side of `edgeskin train`."""

import os
from pathlib import Path

from edgeskin.data.dataset import Paths, open_dataset
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.errors import require_extra
from edgeskin.files import check_new_folder, write_atomically
from edgeskin.progress import SILENT, Progress
from edgeskin.train.plan import TrainOptions, plan_run
from edgeskin.train.run import PARENT_FILE, Run

_TAKEN = "Choose another --out, or pass --resume to go on with it."


def train(
    data: Paths,
    out: Path | str,
    options: TrainOptions | None = None,
    progress: Progress = SILENT,
) -> Run:
    """Check and split one dataset or several, train on them, and leave a run folder at `out`."""
    require_extra("train", "Training")
    options, out = options or TrainOptions(), Path(out)
    # In a cluster, each worker checks before it joins, and the first writes only after all have.
    check_new_folder(out, _TAKEN)
    plan = plan_run(data, options, progress)
    run = Run(out, plan.config)

    from edgeskin.train.trainer import Trainer

    trainer = Trainer(run, plan.members, progress, plan.graph_file)
    trainer.initialise()
    if trainer.writes:
        check_new_folder(out, _TAKEN)
        if plan.graph_file:
            write_atomically(out / PARENT_FILE, plan.graph_file.read_bytes())
        run.create(plan.members, plan.trained, plan.tuned)
    trainer.fit(resumes=False, tensorboard=options.tensorboard)
    return run


def resume(
    out: Path | str,
    data: Paths | None = None,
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
    members = run.members
    given = [data] if isinstance(data, str | os.PathLike) else data or run.config.data
    if list(map(os.path.abspath, given)) != list(map(os.path.abspath, run.config.data)):
        members = run.members_in(open_dataset(given, table, progress))

    from edgeskin.train.trainer import Trainer

    trainer = Trainer(run, members, progress)
    if trainer.needs_initial_weights:
        trainer.initialise()
    trainer.fit(resumes=True, tensorboard=tensorboard)
    return run
