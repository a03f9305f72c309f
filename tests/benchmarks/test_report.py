import base64
import json
import re
import shutil
import subprocess
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest

from edgeskin import EdgeSkinError
from edgeskin.benchmarks import at_prevalence, write_figures, write_report
from edgeskin.benchmarks.report.merge import merge
from edgeskin.benchmarks.timing import Latency, Timing
from edgeskin.cli.bench import print_result
from edgeskin.edge_runtime.device import PiState
from tests.benchmarks.clinic import PASSED, REFERRED, score, write_clinic, write_model

MARKUP = "<script>document.title=1</script>$\\x$"
ROWS = [("mel", PASSED), *[("mel", REFERRED)] * 9, *[("nv", PASSED)] * 8, *[("nv", REFERRED)] * 2]


def timed(result, ms, **changes):
    latency = Latency(ms, ms, ms, 50, 1)
    return replace(result, timings=[Timing(1, 1, 1, latency, latency, 50 + ms, 5)], **changes)


def on_a_pi(result, ms):
    device = replace(result.device, board=f"Raspberry Pi {MARKUP}")
    pi = PiState(71.5, "ondemand", 0)
    return timed(result, ms, model="/home/pi/copy.tflite", device=device, accuracy=None, pi=pi)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A leaky model that refers everything, a sound one, and their ensemble."""
    folder = tmp_path_factory.mktemp("report")
    data = write_clinic(folder / "d", [(*row, "F", MARKUP) for row in ROWS], ["sex", "site"])
    leaky = write_model(folder / "eager.tflite", leaky_split=True, refer_threshold=0.01)
    sound = write_model(folder / "sound.tflite", training={"epochs": 12.5})
    options = {"ensembles": ("majority",), "stress": True, "thumbnails": True}
    first, second, ensemble = score([leaky, sound], data, **options)
    return [timed(first, 1), timed(second, 2), ensemble]


def test_timings_from_any_device_are_joined_by_the_files_content(results):
    report = merge([*results, on_a_pi(results[1], 30)])
    (section,) = report.sections
    assert [(r.model.name, r.caveat, [c.latency_ms for c in r.costs]) for r in section.rows] == [
        ("sound.tflite", "", [2, 30]),
        ("eager.tflite", "leaky", [1]),
        ("ensemble (majority)", "leaky", [3]),
    ]


def test_averaging_is_another_model_at_eight_times_the_latency(results):
    (section,) = merge([results[1], replace(results[1], inferences_per_photo=8)]).sections
    assert [(row.model.name, row.costs[0].latency_ms) for row in section.rows] == [
        ("sound.tflite", 2),
        ("sound.tflite (averaged over 8 views)", 16),
    ]


def test_datasets_of_one_name_stay_apart(tmp_path):
    model = write_model(tmp_path / "m.tflite")
    folders = [write_clinic(tmp_path / f"clinic{n}/test", ROWS[n:12], seed=n) for n in (0, 1)]
    sections = merge([score([model], folder)[0] for folder in folders]).sections
    assert [(each.title, each.rows[0].accuracy.counts.malignant_missed) for each in sections] == [
        ("clinic0/test", 1),
        ("clinic1/test", 0),
    ]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/home/alice/model-int8.tflite"], ["model-int8.tflite"]),
        (
            ["C:\\Users\\Alice B\\model.tflite", "/Users/alice/a.tflite"],
            ["model.tflite", "a.tflite"],
        ),
        (["/media/m.tflite"], ["m.tflite"]),
        (["/home/alice/runs/first/model-int8.tflite"], ["first/model-int8.tflite"]),
        (["/home/alice/m.tflite", "/home/bob/x/m.tflite"], ["m.tflite", "x/m.tflite"]),
        (["/home/alice/m.tflite", "/home/bob/m.tflite"], ["m.tflite, int8 0", "m.tflite, int8 1"]),
    ],
)
def test_names_tell_models_apart_without_naming_their_owner(results, paths, names):
    models = [
        replace(results[0], model=path, sha256=str(n), precision="int8")
        for n, path in enumerate(paths)
    ]
    assert [model.name for model in merge(models).models] == names


def test_precisions_and_colours_tell_many_models_apart(results):
    twins = [replace(results[0], sha256=x, precision=x) for x in ("float32", "int8")]
    assert [m.name for m in merge(twins).models] == ["eager.tflite, float32", "eager.tflite, int8"]
    many = merge([replace(results[0], sha256=str(n)) for n in range(25)])
    assert len({model.colour for model in many.models}) == 25


def test_scores_over_different_classes_are_explained(tmp_path, capsys):
    data = write_clinic(tmp_path / "d", [("mel", REFERRED), ("mel", PASSED)])
    binary = {"classes": ["malignant", "benign"], "malignant": ["malignant"]}
    models = [write_model(tmp_path / "a.tflite", **binary), write_model(tmp_path / "b.tflite")]
    results = score(models, data)
    write_report(results, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("over different classes", "1 of its 2 classes"))
    print_result(results[0])
    assert "1 of 2 melanoma images not referred; none is benign" in capsys.readouterr().out


@pytest.mark.slow
def test_figures_are_written_once(results, tmp_path):
    files = write_figures(results[1:2], tmp_path / "figures")
    assert (len(files), sorted(files)) == (10, sorted((tmp_path / "figures").iterdir()))
    assert "sound.tflite" in "".join(ElementTree.parse(files[0]).getroot().itertext())
    assert files[1].read_bytes().startswith(b"%PDF")
    with pytest.raises(EdgeSkinError, match="already exists"):
        write_figures(results, tmp_path / "figures")


def test_the_command_leads_with_counts_and_keeps_pictures_and_files_safe(cli, results, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(results[:2], default=asdict))
    arguments = "bench", tmp_path / "r.json", "--report", tmp_path / "r.html"
    shown = cli(*arguments, "--prevalence", "10%").stdout
    counts = shown.index("1 of 10 melanoma images not referred; 2 of 10 benign referred.")
    assert counts < shown.rindex("balanced accuracy  0.500 (")
    assert re.search(r"10% have a cancer: 270 \(.*\) referred, 10\.0 \(", shown)
    assert "sound.tflite against eager.tflite: higher referral specificity, perhaps lower" in shown
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("image/jpeg" in page, "pytest" in page, "Confusion" in page) == (False, False, True)
    assert "already exists" in cli(*arguments, "--thumbnails").stderr
    assert "ends in .html" in cli("bench", "--report", results[0].model, "--force").stderr


@pytest.fixture(scope="module")
def address(results, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "r.html"
    write_report(at_prevalence([*results, on_a_pi(results[1], 30)], 0.1), path, thumbnails=True)
    return path.as_uri()


@pytest.mark.slow
def test_on_a_phone_offline_nothing_is_out_of_sight(address, phone):
    phone.context.set_offline(True)
    phone.goto(address)
    phone.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert [url for url in phone.requests if not url.startswith("data:")] == [phone.url]
    edges = phone.locator("td, img").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= phone.evaluate("document.documentElement.scrollWidth") == 360
    assert min(phone.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")) > 0
    text = phone.inner_text("body")
    assert all(words in text for words in ("By sex", "simulated", "71.5 C", "12.5", MARKUP))
    assert phone.title() == "edgeskin benchmark report"
    chart = phone.get_by_alt_text("Accuracy against latency").get_attribute("src")
    labels = "".join(ElementTree.fromstring(base64.b64decode(chart.partition(",")[2])).itertext())
    assert (MARKUP[:20] in labels, "eager.tflite (leaky)" in labels) == (True, True)


@pytest.mark.slow
def test_sorting_prevalence_and_the_dark_theme(address, phone):
    phone.goto(address)
    table = phone.locator("table").first
    for expected in (["1.00", "2.00", "3.00", "30.00"], ["30.00", "3.00", "2.00", "1.00"]):
        table.get_by_role("button", name="latency").click()
        assert table.locator("[data-label^=latency] span").all_inner_texts() == expected
    numbers = phone.locator("[data-ends]")
    assert numbers.first.inner_text() == "270"
    phone.get_by_label("Prevalence").fill("50")
    assert [numbers.nth(n).inner_text() for n in (0, 3)] == ["550", "50.0"]
    phone.emulate_media(color_scheme="dark")
    assert phone.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 30)"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_printed_on_a4_it_has_every_section_and_column(address, chromium):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(address)
        printed = page.pdf(format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=printed).decode()
    assert text.count("Confusion matrix") == 3  # The sections are closed on screen.
    assert all(words in text for words in ("device", "queries", "SHA-"))  # the last columns
    for sheet in text.split("\f"):  # A chart's title stays with its axis.
        assert sheet.count("Reliability") == sheet.count("fraction that is right")
