import gzip
import io
import json
import re
import shutil
import zipfile

import pytest

from edgeskin import Classifier, EdgeSkinError
from edgeskin.benchmarks.unseen import unseen_records
from edgeskin.data.dataset import open_dataset
from edgeskin.data.synthetic import draw_lesion
from tests.benchmarks.clinic import PASSED, score, write_clinic, write_model


def scored_names(folder, model):
    records, left_out = unseen_records(open_dataset(folder), [Classifier(model)])
    return {r.sample.image.path.stem for r in records}, {k: n for k, n in left_out.items() if n}


def test_the_file_alone_finds_its_test_lesions(dataset, run, model, tmp_path):
    names, left_out = scored_names(dataset, shutil.copy(model, tmp_path))
    assert names == {member.image.path.stem for member in run.members["test"]}
    assert left_out == {"seen": len(run.members["train"]) + len(run.members["validation"])}


@pytest.mark.parametrize("leaky", [False, True])
def test_another_photo_of_a_seen_lesion_is_scored_only_to_show_a_leak(tmp_path, leaky):
    data = write_clinic(tmp_path / "data", [("nv", PASSED, n) for n in "aab"], ["lesion"])
    model = write_model(tmp_path / "m.tflite", data, slice(1), leaky_split=leaky)
    assert scored_names(data, model) == (
        ({"p001", "p002"}, {"seen": 1}) if leaky else ({"p002"}, {"seen": 1, "same_lesion": 1})
    )
    assert score([model], data)[0].accuracy.leaky == leaky
    with pytest.raises(EdgeSkinError, match="no image to score"):
        scored_names(data, write_model(tmp_path / "all.tflite", data, slice(3)))


def test_a_public_id_is_known_in_another_file(tmp_path):
    for seed, name in enumerate(
        ["a/nv/ISIC_0000001", "b/nv/ISIC_0000001_downsampled", "b/mel/new"]
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        draw_lesion("nv", seed).save(tmp_path / f"{name}.jpg")
    model = write_model(tmp_path / "m.tflite", tmp_path / "a", slice(1))
    assert scored_names(tmp_path / "b", model) == ({"new"}, {"seen": 1})


def test_the_file_names_nothing_private(dataset, run, model):
    content = model.read_bytes()
    seen = json.loads(gzip.decompress(zipfile.ZipFile(io.BytesIO(content)).read("seen.json.gz")))
    assert not re.search(rb"dr-private|synthetic_|mel_\d|pytest", content)
    digests = {m.digest[:12] for subset in ("train", "validation") for m in run.members[subset]}
    assert seen == {"isic_steps": [], "sha256_starts": sorted(digests)}
