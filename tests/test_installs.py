"""The package as users install it, run from outside the checkout."""

import json
import re
import subprocess

import pytest

from edgeskin import Classifier
from edgeskin.data.synthetic import draw_lesion

pytestmark = pytest.mark.slow


def output_of(*command, cwd):
    return subprocess.check_output(list(map(str, command)), cwd=cwd, text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs(source, wheel, make_venv, tmp_path, pytestconfig, monkeypatch):
    if source == "git" and not (pytestconfig.rootpath / ".git").exists():
        pytest.skip("this is not a git checkout")
    address = wheel.as_uri() if source == "wheel" else f"git+{pytestconfig.rootpath.as_uri()}"
    scripts = make_venv(f"edgeskin[train] @ {address}")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    shown = output_of(scripts / "edgeskin", "demo", cwd=tmp_path)
    assert float(re.search(r"balanced accuracy +([\d.]+) \(", shown)[1]) > 0.8
    assert "synthetic drawings" in shown
    assert "edgeskin train ham10000" in shown


def test_the_plain_install_predicts_and_benches_with_nothing_heavy(
    wheel, make_venv, model, photo, tmp_path
):
    scripts = make_venv(wheel)
    installed = {path.name for path in scripts.parent.glob("lib/*/site-packages/*")}
    assert "ai_edge_litert" in installed
    assert not installed & {"tensorflow", "scipy", "pandas", "matplotlib", "sklearn"}
    answer = output_of(
        scripts / "edgeskin", "predict", photo, "--model", model, "--json", cwd=tmp_path
    )
    assert json.loads(answer)["label"] == "mel"
    assert "XNNPACK partitions: 1" in output_of(
        scripts / "edgeskin", "bench", model, "--quick", cwd=tmp_path
    )


def test_mediapipe_reads_the_labels_from_the_metadata(make_venv, model, tmp_path):
    if subprocess.run("unshare -rn true", shell=True).returncode:
        pytest.skip("MediaPipe reports its use over the network, and `unshare` cannot cut it off")
    script = """
import json, sys, mediapipe as mp
from mediapipe.tasks.python import BaseOptions, vision
options = vision.ImageClassifierOptions(BaseOptions(sys.argv[1]), display_names_locale="en")
with vision.ImageClassifier.create_from_options(options) as classifier:
    heads = classifier.classify(mp.Image.create_from_file(sys.argv[2])).classifications
named = [{c.category_name: (c.score, c.display_name) for c in h.categories} for h in heads]
print(json.dumps(named))
"""
    draw_lesion("mel", 1000, (64, 64)).save(tmp_path / "a.png")
    python = make_venv("mediapipe") / "python"
    shown = output_of("unshare", "-rn", python, "-c", script, model, "a.png", cwd=tmp_path)
    classes, scope = json.loads(shown)
    ours = Classifier(model).predict(tmp_path / "a.png")
    assert {k: v[0] for k, v in classes.items()} == pytest.approx(ours.probabilities, abs=0.01)
    assert classes["mel"][1] == "melanoma"
    assert (scope["in_scope"][0] >= 0.5) == ours.in_scope
