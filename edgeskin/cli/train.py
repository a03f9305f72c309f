import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from edgeskin.cli import options
from edgeskin.cli.terminal import TerminalProgress, say


def train(
    data: Annotated[list[Path], Argument(help="One dataset or several, each as downloaded.")],
    out: Annotated[Path, Option(help="The run folder to create.")],
    model: Annotated[
        str | None, Option(help="See `edgeskin models`. Default: mobilenetv4.")
    ] = None,
    recipe: Annotated[str, Option(help="fast, robust, paper, or a JSON file.")] = "fast",
    epochs: Annotated[int | None, Option(help="Train for this many epochs.")] = None,
    minutes: Annotated[float | None, Option(help="Train for this long.")] = None,
    weights: Annotated[
        str | None,
        Option(
            help="Start from: imagenet (default), none, bundled, small, a run, a .tflite, "
            "or a file of ImageNet weights."
        ),
    ] = None,
    teacher: Annotated[
        list[str] | None,
        Option(help="A run, a .tflite, bundled or small, to distil from. Repeatable."),
    ] = None,
    drop_parent_classes: Annotated[
        bool, Option("--drop-parent-classes", help="Drop the classes of --weights that DATA lacks.")
    ] = False,
    frozen: Annotated[
        bool, Option("--frozen", help="Train only the head, on features computed once.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on with an interrupted run, by its own options.")
    ] = False,
    split: Annotated[str, Option(help="lesion, or image: the paper's, which leaks.")] = "lesion",
    validation_size: Annotated[float, Option(help="The fraction for validation.")] = 0.1,
    test_size: Annotated[float, Option(help="The fraction for the test.")] = 0.1,
    max_per_class: Annotated[
        int | None, Option(help="Use at most this many images a class.")
    ] = None,
    hold_out: Annotated[
        str, Option(metavar="SOURCE", help="Keep this clinic or dataset wholly for the test.")
    ] = "",
    fold: Annotated[
        str, Option(metavar="K/N", help="Test on fold K of an N-fold cross-validation.")
    ] = "",
    split_seed: Annotated[int, Option(help="Runs with one split seed share a test set.")] = 0,
    seed: Annotated[int, Option(help="For the weights, batches and augmentation.")] = 0,
    image_size: Annotated[int | None, Option(help="In pixels. Default: the model's.")] = None,
    optimizer: Annotated[
        str | None, Option(help="adam, adamw, adamax, rmsprop or adagrad.")
    ] = None,
    learning_rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    batch_size: Annotated[int | None, Option(help="Images a step, on each device.")] = None,
    class_weighting: Annotated[str | None, Option(help="resample, inverse or none.")] = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Write TensorBoard events.")] = False,
    malignant: options.Malignant = None,
    benign: options.Benign = None,
    rename: options.Rename = None,
    skip_unreadable: options.SkipUnreadable = False,
    table: options.Table = None,
    image_column: options.ImageColumn = "",
    label_column: options.LabelColumn = "",
    group_column: options.GroupColumn = "",
) -> None:
    """Check and split the datasets, train a model, and write a run folder."""
    from edgeskin.data.sample import TableOptions
    from edgeskin.data.split import SplitOptions
    from edgeskin.train import start
    from edgeskin.train.plan import TrainOptions
    from edgeskin.train.recipes import Budget, choose_recipe
    from edgeskin.train.run import CONFIG

    columns = TableOptions(table, image_column, label_column, group_column)
    labels = options.label_options(rename, malignant, benign)
    settings = TrainOptions(
        model=model,
        weights=weights,
        teachers=tuple(teacher or ()),
        frozen=frozen,
        image_size_px=image_size,
        recipe=choose_recipe(
            recipe,
            optimizer=optimizer and optimizer.lower(),
            learning_rate=learning_rate,
            batch_size=batch_size,
            class_weighting=class_weighting,
        ),
        budget=Budget(epochs, minutes),
        split=SplitOptions(
            split, split_seed, validation_size, test_size, max_per_class, hold_out, fold
        ),
        seed=seed,
        malignant=labels.malignant,
        benign=labels.benign,
        rename=labels.rename,
        drop_parent_classes=drop_parent_classes,
        table=columns,
        skip_unreadable=skip_unreadable,
        tensorboard=tensorboard,
    )
    try:
        if resume:
            run = start.resume(out, data, columns, TerminalProgress(), tensorboard=tensorboard)
        else:
            run = start.train(data, out, settings, TerminalProgress())
    except KeyboardInterrupt:
        say("Stopped." + " To go on, repeat the command with --resume." * (out / CONFIG).exists())
        raise Exit(130) from None
    if summary := run.summary():
        print(
            f"Trained {run.config.model} for {summary.epochs:.1f} epochs in {summary.minutes:.1f} "
            f"minutes. Validation balanced accuracy: {summary.validation_balanced_accuracy:.3f}.\n"
            f"Next: edgeskin convert {shlex.quote(str(out))} --int8"
        )
