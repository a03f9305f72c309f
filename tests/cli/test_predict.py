import csv
import errno
import json
import os
import signal
import subprocess
import sys

import cv2
import pytest
from PIL import Image

from edgeskin import Classifier
from tests.edge_runtime.handmade import BLACK, handmade_model, malignancy_of, spot

PREDICT = [sys.executable, "-m", "edgeskin", "predict", "--model", "m.tflite"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /proc")


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handmade_model(tmp_path / "m.tflite")
    for name, pixels in {"black": BLACK, "mel": spot(120), "nv": spot(10)}.items():
        Image.fromarray(pixels).save(f"{name}.png")


def predict(*arguments, stdout=subprocess.PIPE):
    return subprocess.run([*PREDICT, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True)


def rows():
    with open("out.csv") as file:
        return list(csv.DictReader(file))


def write_video(name, frames):
    video = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 64))
    for frame in frames:
        video.write(frame[..., ::-1].copy())
    video.release()


def test_it_leads_with_the_referral_and_says_why_it_cannot_assess():
    result = predict("mel.png", "black.png")
    name, verdict, classes, _, refusal, notice = result.stdout.splitlines()
    assert (name, result.stderr, result.returncode) == ("mel.png", "", 0)
    assert verdict.startswith("  REFER: see a clinician")
    assert classes.startswith("  melanoma")
    assert refusal.startswith("  REFER: cannot assess this picture. It is too dark")
    assert "not a medical device" in notice


def test_every_picture_in_a_folder_gets_an_answer_or_an_error(tmp_path):
    os.rename("nv.png", "=SUM(1).PNG")
    (tmp_path / "bad.jpg").write_text("no picture")
    (tmp_path / "IM0001").write_bytes(bytes(128) + b"DICM")
    (tmp_path / "loop").symlink_to("loop")
    for name, kind in {
        "mel.avif": "AVIF",
        "mel.gif": "GIF",
        "mel.NEF": "TIFF",
        "me": "PNG",
    }.items():
        Image.open("mel.png").save(name, kind)
    result = predict(".", "--json", "--csv", "out.csv")
    assert result.returncode == 1
    assert "5 of 10 files could not be read" in result.stderr
    assert [(r["image"], r["refer"], r["reason"], r["error"].split(",")[0]) for r in rows()] == [
        ("'=SUM(1).PNG", "false", "", ""),
        ("IM0001", "", "", "IM0001 is a DICOM file"),
        ("bad.jpg", "", "", "bad.jpg is not an image"),
        ("black.png", "true", "too_dark", ""),
        ("loop", "", "", f"loop cannot be read: {os.strerror(errno.ELOOP)}. Check the path."),
        ("me", "true", "", ""),
        ("mel.NEF", "", "", "mel.NEF is a camera's raw file"),
        ("mel.avif", "true", "", ""),
        ("mel.gif", "", "", "mel.gif is a GIF"),
        ("mel.png", "true", "", ""),
    ]
    last = json.loads(result.stdout.splitlines()[-1])
    assert last == {"image": "mel.png", **Classifier("m.tflite").predict("mel.png").summary()}
    assert "heat_map" not in last
    assert float(rows()[-1]["p_mel"]) == pytest.approx(malignancy_of(120), abs=1e-5)


@linux_only
def test_the_csv_outlasts_a_closed_pipe_and_a_full_disk():
    reader, writer = os.pipe()
    os.close(reader)
    closed = predict(*["mel.png"] * 200, "--csv", "out.csv", stdout=writer)
    os.close(writer)
    assert (closed.returncode, closed.stderr, len(rows())) == (0, "", 200)
    with open("/dev/full", "w") as full:
        for extra in ([], ["--csv", "out.csv", "--force"]):
            result = predict("nv.png", *extra, stdout=full)
            assert (result.returncode, result.stderr.count("\n")) == (1, 1)
            assert "No space left" in result.stderr
    assert len(rows()) == 1


@linux_only
def test_large_pictures_take_turns_and_one_that_does_not_fit_spares_the_rest():
    Image.new("RGBA", (7000, 7000), "red").save("large.png", compress_level=1)
    start = """
import re, resource
from edgeskin import Classifier
def megabytes(field):
    return int(re.findall(field + r":\\s*(\\d+)", open("/proc/self/status").read())[0]) >> 10
classifier = Classifier("m.tflite", 1)
"""
    in_turns = """
before = megabytes("VmHWM")
assert all(answer.in_scope for answer in classifier.predict_many(["large.png"] * 2, 2))
assert megabytes("VmHWM") - before < 260, megabytes("VmHWM") - before
"""
    too_large = """
resource.setrlimit(resource.RLIMIT_DATA, ((megabytes("VmData") + 50) << 20, -1))
large, small = classifier.predict_many(["large.png", "mel.png"], 1)
assert "free memory" in str(large) and small.refer, large
"""
    for script in (in_turns, too_large):  # Apart, or memory that the first freed could be reused.
        subprocess.run([sys.executable, "-c", start + script], check=True)


def test_heat_maps_keep_apart_photos_of_one_name_and_overwrite_nothing():
    Image.open("nv.png").save("MEL.bmp")
    result = predict(".", "--heatmaps", "maps")
    assert "where the model looked, not where cancer is" in result.stdout
    assert set(os.listdir("maps")) == {"MEL-heat-map.png", "mel-heat-map-2.png", "nv-heat-map.png"}
    assert "already exists" in predict("nv.png", "--heatmaps", "maps").stderr


def test_a_model_without_a_heat_map_says_so(tmp_path):
    handmade_model(tmp_path / "m.tflite", outputs=["probabilities", "scope"])
    result = predict("mel.png", "--heatmaps", "maps")
    assert (result.returncode, result.stdout, os.path.exists("maps")) == (1, "", False)
    assert "m.tflite has no heat-map output" in result.stderr


def test_photos_of_one_lesion_get_one_answer():
    answer = json.loads(predict("mel.png", "nv.png", "--same-lesion", "--json").stdout)
    expected = (malignancy_of(120) + malignancy_of(10)) / 2
    assert answer["malignancy"] == pytest.approx(expected, abs=1e-5)


def test_a_video_prints_its_changes_and_records_every_frame():
    write_video("a.avi", [spot(5)] * 10 + [spot(120)] * 10)
    result = predict("--camera", "a.avi", "--csv", "out.csv")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines()[:-1:3] == ["a.avi, frame 8", "a.avi, frame 12"]
    assert [row["refer"] for row in rows()] == ["false"] * 4 + ["true"] * 9


def test_ctrl_c_ends_a_video_and_keeps_its_csv():
    write_video("a.avi", [spot(120)] * 1500)  # Its answers overfill the pipe, so it must wait.
    command = [*PREDICT, "--camera", "a.avi", "--json", "--csv", "out.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.stdout.read()
    assert process.returncode == 0
    assert 0 < len(rows()) < 1400


@pytest.mark.parametrize(("source", "told"), [("m.tflite", "not a video"), ("no.mp4", "not exist")])
def test_a_bad_video_gets_one_line(source, told):
    result = predict("--camera", source)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert told in result.stderr
