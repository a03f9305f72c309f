import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from edgeskin import Classifier, EdgeSkinError
from edgeskin.convert.start import ConvertOptions, convert
from edgeskin.data.split import SplitOptions
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.models.backend import tf
from edgeskin.models.network import normalise
from edgeskin.progress import SILENT
from edgeskin.train.plan import TrainOptions, plan_run
from edgeskin.train.recipes import OPTIMIZERS, Budget, Recipe, choose_recipe
from edgeskin.train.run import Run
from edgeskin.train.start import resume, train
from edgeskin.train.teachers import load_teacher
from edgeskin.train.tensor_files import read_notes
from edgeskin.train.weights import load_network, save_weights

TINY = TrainOptions("fcds-cnn", image_size_px=32, budget=Budget(epochs=4))
# Trains as TINY does, after running the statements given to it.
CHILD = """
import os, sys
from edgeskin.train import batches
from edgeskin.train import loop
from edgeskin.train import checkpoints
from edgeskin.train import step
from edgeskin.train.plan import TrainOptions
from edgeskin.train.recipes import Budget
from edgeskin.train.start import train

def after(owner, name, action):
    original = getattr(owner, name)
    def wrapper(*arguments, **options):
        result = original(*arguments, **options)
        action(result, *arguments)
        return result
    setattr(owner, name, wrapper)

exec(sys.argv[3])
train(sys.argv[1], sys.argv[2], TrainOptions("fcds-cnn", image_size_px=32, budget=Budget(epochs=4)))
"""


def weights_of(run):
    return load_file(run.path / "weights.safetensors")


def history_of(run):
    return np.genfromtxt(run.path / "history.csv", delimiter=",", names=True, ndmin=1)


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def tiny(dataset, tmp_path_factory):
    return train(dataset, tmp_path_factory.mktemp("tiny"), replace(TINY, tensorboard=True))


def test_a_run_folder_is_whole(tiny):
    assert Run.open(tiny.path) == tiny
    assert list(history_of(tiny)["epoch"]) == [1, 2, 3, 4]
    scores = history_of(tiny)["validation_balanced_accuracy"]
    best = scores[history_of(tiny)["validation_calibrated_loss"].argmin()]
    assert tiny.summary().validation_balanced_accuracy == pytest.approx(best)
    assert Image.open(tiny.path / "curves.png").width > 800
    events = [
        e
        for f in tiny.path.glob("tensorboard/*")
        for e in tf.compat.v1.train.summary_iterator(str(f))
    ]
    assert sum(value.tag == "validation_loss" for e in events for value in e.summary.value) == 4


def test_a_seed_repeats_a_run_and_leaves_the_split_alone(dataset, tiny, tmp_path):
    again, other = (
        train(dataset, tmp_path / str(seed), replace(TINY, seed=seed)) for seed in (0, 1)
    )
    assert same(weights_of(tiny), weights_of(again))
    assert not same(weights_of(tiny), weights_of(other))
    assert other.members == tiny.members


MID_EPOCH = """
loop.SAVE_EVERY_S = 0
after(step.TrainStep, "step", lambda _, self, step, *rest: step == 15 and os.kill(os.getpid(), 9))
"""
MID_SAVE = """
import pathlib
saves = []
def cut(_, path, content):
    saves.extend([path] * ("state" in path.name))
    if len(saves) == 3:
        os.truncate(path, len(content) // 2)
        os.kill(os.getpid(), 9)
after(pathlib.Path, "write_bytes", cut)
"""


@pytest.mark.parametrize(
    ("kill", "saved_step"),
    [(MID_EPOCH, 15), pytest.param(MID_SAVE, 12, marks=pytest.mark.slow)],
    ids=["epoch", "save"],
)
def test_a_killed_run_resumes_where_it_was(dataset, tiny, tmp_path, kill, saved_step, notes):
    assert subprocess.run([sys.executable, "-c", CHILD, dataset, tmp_path, kill]).returncode == -9
    assert json.loads(read_notes(tmp_path / "state.safetensors")["position"])["step"] == saved_step
    before = history_of(Run.open(tmp_path))
    resumed = resume(tmp_path, progress=notes)
    assert notes.text.splitlines()[1].startswith("Epoch 3.0")
    after, whole = history_of(resumed), history_of(tiny)
    assert np.array_equal(after[:2], before)
    for column in ("epoch", "images_seen", "learning_rate"):
        assert np.array_equal(after[column], whole[column])
    assert after["loss"] == pytest.approx(whole["loss"], abs=0.1)  # Only the dropout differs.
    assert {p.name for p in tmp_path.iterdir()} == {p.name for p in tiny.path.iterdir()} - {
        "tensorboard"
    }


def test_resuming_never_replaces_better_weights(tiny, tmp_path):
    run = Run.open(shutil.copytree(tiny.path, tmp_path / "run"))
    (run.path / "summary.json").unlink()
    unbeatable = {"score": "1.5", "balanced_accuracy": "1.5"}
    save_weights(load_network(run), run.path / "weights.safetensors", unbeatable)
    before = (run.path / "weights.safetensors").read_bytes()
    assert resume(run.path).summary().epochs == 4
    assert (run.path / "weights.safetensors").read_bytes() == before


WORKER = """
import hashlib, json
from edgeskin.train.step import TrainStep
drawn = []
after(batches.Batches, "batch", lambda _, self, *at: drawn.append(self.indices(*at[:2]).tolist()))
after(TrainStep, "step", lambda *_: print(json.dumps(drawn[-1])))
def show(_, self, train_step, position):
    local = [v.values[0].numpy().tobytes() for v in train_step.network.trainable_variables]
    print(json.dumps(hashlib.sha256(b"".join(local)).hexdigest()))
after(checkpoints.RunCheckpoints, "save", show)
"""


@pytest.mark.slow
def test_two_workers_see_different_images_and_end_with_equal_weights(dataset, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{s.getsockname()[1]}" for s in (a, b)]}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", CHILD, dataset, tmp_path, WORKER],
            env={
                **os.environ,
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": i}}
                ),
            },
            stdout=subprocess.PIPE,
        )
        for i in range(2)
    ]
    try:
        outputs = [
            list(map(json.loads, w.communicate(timeout=200)[0].splitlines())) for w in workers
        ]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0]
    batches = [[line for line in output if isinstance(line, list)] for output in outputs]
    states = [[line for line in output if isinstance(line, str)] for output in outputs]
    assert len(batches[0]) == len(batches[1]) == 12
    assert all(len(set(first) & set(second)) <= 2 for first, second in zip(*batches, strict=True))
    assert states[0] == states[1]
    assert len(set(states[0])) == 4
    assert Run.open(tmp_path).summary().images_seen == 12 * 64


def test_a_loss_that_is_not_finite_stops_with_the_cause(dataset, tmp_path):
    with pytest.raises(EdgeSkinError, match=r"loss became (nan|inf).*lower --learning-rate"):
        train(dataset, tmp_path, replace(TINY, recipe=Recipe(learning_rate=1e30)))


@pytest.mark.parametrize("optimizer", [name for name in OPTIMIZERS if name != "adamw"])
def test_each_optimizer_learns_by_the_papers_recipe(dataset, tmp_path, optimizer):
    run = train(
        dataset, tmp_path, replace(TINY, recipe=choose_recipe("paper", optimizer=optimizer))
    )
    assert history_of(run)["loss"][-1] < history_of(run)["loss"][0] - 0.01


def test_a_frozen_parent_is_tuned_to_other_classes_without_leaking(dataset, run, tmp_path):
    data = shutil.copytree(dataset, tmp_path / "data")
    rows = (
        (data / "labels.csv").read_text().replace(",bcc,", ",other,").replace(",vasc,", ",other,")
    )
    (data / "labels.csv").write_text(rows)
    options = TrainOptions(
        weights=str(run.path),
        frozen=True,
        benign=("other",),
        drop_parent_classes=True,
        budget=Budget(8),
        split=SplitOptions(test_size=0.3),
    )
    child = train(data, tmp_path / "child", options)
    assert (child.config.model, child.config.classes) == ("fcds-cnn", ["mel", "nv", "other"])
    assert child.summary().validation_balanced_accuracy > 0.85
    before, after = weights_of(run), weights_of(child)
    assert {
        name.split(".")[0].split("/")[0]
        for name in before
        if not np.array_equal(before[name], after[name])
    } == {"head0", "head1", "logits"}
    parents_test = {member.digest for member in run.members["test"]}
    assert set() < {member.digest for member in child.members["test"]} <= parents_test
    assert child.seen()[0].digests >= run.seen()[0].digests


def two_classes(folder):
    """A dataset of new lesions, with only melanomas and nevi."""
    for label in ("mel", "nv"):
        (folder / label).mkdir(parents=True)
        for seed in range(500, 540):
            draw_lesion(label, seed).save(folder / label / f"{seed}.jpg")
    return folder


@pytest.mark.parametrize("parent", ["run", "model"])
def test_fine_tuning_on_two_classes_keeps_the_parents_classes_and_size(parent, request, tmp_path):
    path = (
        request.getfixturevalue("run").path if parent == "run" else request.getfixturevalue(parent)
    )
    options = TrainOptions(weights=str(path), recipe=Recipe(learning_rate=1e-4), budget=Budget(2))
    child = train(two_classes(tmp_path / "data"), tmp_path / "child", options)
    assert (child.config.classes, child.config.image_size_px) == (list(CLASSES), 64)
    assert child.config.malignant == ["bcc", "mel"]
    classifier = Classifier(
        convert(child, ConvertOptions("int8" if parent == "model" else "float32")).path
    )
    labels = [classifier.predict(draw_lesion(label, 1000)).label for label in CLASSES]
    assert labels == list(CLASSES)


def test_an_undecided_class_stops_training_and_a_child_inherits_the_decision(dataset, tmp_path):
    options = replace(TINY, rename=(("vasc", "type b, raised"),), budget=Budget(1))
    with pytest.raises(EdgeSkinError, match="--malignant 'type b, raised' or --benign"):
        train(dataset, tmp_path / "parent", options)
    assert not (tmp_path / "parent").exists()
    parent = train(dataset, tmp_path / "parent", replace(options, malignant=("type b, raised",)))
    child = plan_run(dataset, replace(options, weights=str(parent.path)), SILENT).config
    assert child.malignant == parent.config.malignant == ["bcc", "mel", "type b, raised"]
    assert child.benign == ["nv"]


def test_several_datasets_keep_their_sources_in_the_run(dataset, tmp_path):
    clinic = two_classes(tmp_path / "clinic")
    plan = plan_run([dataset, clinic], TINY, SILENT)
    Run(tmp_path / "run", plan.config).create(plan.members, plan.trained, plan.tuned)
    members = Run.open(tmp_path / "run").members
    assert members == plan.members
    assert {member.source for member in members["test"]} == {"data", "clinic"}


def test_zeroed_bytes_in_the_weights_are_found(tiny, tmp_path):
    run = Run.open(shutil.copytree(tiny.path, tmp_path / "run"))
    with (run.path / "weights.safetensors").open("rb+") as file:
        file.seek(-5000, os.SEEK_END)
        file.write(bytes(512))
    with pytest.raises(EdgeSkinError, match=r"weights\.safetensors is missing or damaged"):
        load_network(run)


def test_a_run_from_a_model_file_keeps_the_split_that_the_file_was_made_with(dataset, run, model):
    assert plan_run(dataset, TrainOptions(weights=str(model)), SILENT).members == run.members


def test_a_model_file_teaches_with_its_own_logits(model):
    teacher, classifier = load_teacher(model, ["nv", "mel"]), Classifier(model)
    pixels = np.array([load_pixels(draw_lesion(label, 1000), 64) for label in ("nv", "mel")])
    taught = teacher(normalise(pixels)).numpy() / classifier.card.temperature
    answers = [classifier.predict(each).probabilities for each in pixels]
    odds = [np.log(answer["nv"] / answer["mel"]) for answer in answers]
    assert taught[:, 0] - taught[:, 1] == pytest.approx(odds, rel=0.1)


def test_a_student_follows_its_teacher_and_not_the_labels(dataset, run, tmp_path):
    teacher = Run.open(shutil.copytree(run.path, tmp_path / "teacher"))
    config = json.loads((teacher.path / "run.json").read_text())
    config["classes"] = ["mel", "bcc", "vasc", "nv"]  # Now it has every class wrong.
    (teacher.path / "run.json").write_text(json.dumps(config))
    recipe = Recipe(teacher_weight=1, stages=())
    options = replace(
        TINY, teachers=(teacher.path,), recipe=recipe, image_size_px=64, budget=Budget(8)
    )
    assert (
        history_of(train(dataset, tmp_path / "student", options))["validation_accuracy"][-1] < 0.15
    )


@pytest.mark.slow
def test_pretrained_fine_tuning_learns_real_lesions(real_data, tmp_path):
    """Batch norm that is mishandled while fine-tuning leaves this at chance, which is 0.14."""
    options = TrainOptions(
        image_size_px=128, budget=Budget(8), split=SplitOptions(max_per_class=400)
    )
    card = convert(train(real_data / "ham10000", tmp_path, options), ConvertOptions("int8")).card
    assert card.verification["balanced_accuracy"] > 0.45
    assert card.verification["agreement"] >= 0.95
