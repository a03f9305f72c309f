import json
from dataclasses import asdict
from pathlib import Path

import pytest

from edgeskin import EdgeSkinError
from edgeskin.benchmarks import at_prevalence, read_results, write_report
from tests.benchmarks.clinic import PASSED, REFERRED, score, write_clinic, write_model

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1/result.json"


def assert_holds(new, old):
    """Every key of `old` is in `new`, at any depth, with the same value."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_a_format_1_result_opens_whole(tmp_path):
    (stored,), (result,) = json.loads(FORMAT_1.read_text()), read_results(FORMAT_1)
    assert_holds(asdict(result), stored | {"format_version": 2, "warnings": result.warnings})
    assert (result.accuracy.counts, result.date) == (None, None)
    assert "intervals are too narrow" in result.warnings[0]
    write_report([result], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("By sex", "0.938", "intervals are too narrow"))


def test_results_read_back_equal(tmp_path):
    data = write_clinic(tmp_path / "d", [("mel", PASSED, "F"), ("nv", REFERRED, "F")] * 5, ["sex"])
    models = [write_model(tmp_path / f"{n}.tflite", parameters=n) for n in (1, 2)]
    results = at_prevalence(score(models, data, stress=True, thumbnails=True), 0.1)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):  # PowerShell writes all three.
        (tmp_path / "r.json").write_text(json.dumps(results, default=asdict), encoding)
        assert read_results(tmp_path / "r.json", thumbnails=True) == results
    assert results[0].accuracy.mistakes
    assert read_results(tmp_path / "r.json")[0].accuracy.mistakes == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[]", "not a result file"),
        ('{"model": 1}', "not a result file"),
        ('[{"format_version": 2, "model": "a"}]', "'sha256' is missing"),
        ('[{"format_version": 3}]', "newer edgeskin"),
        (FORMAT_1.read_text().replace('"confusion": [', '"confusion": [[1], '), "do not match"),
    ],
    ids=range(6),
)
def test_a_bad_result_file_is_named(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(EdgeSkinError, match=rf"r\.json .*{cause}"):
        read_results(tmp_path / "r.json")
