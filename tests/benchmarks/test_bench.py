import itertools
from pathlib import Path

import pytest

from edgeskin import EdgeSkinError
from edgeskin.benchmarks.bench import BenchOptions, bench
from edgeskin.benchmarks.timing import MLPERF_MOBILE, measure_latency
from edgeskin.benchmarks.wording import how_timed
from edgeskin.edge_runtime.device import PiState, describe_device, pi_state, throttle_warning
from tests.benchmarks.clinic import BRIEF, CALLED_MELANOMA, PASSED, write_clinic, write_model


@pytest.mark.parametrize(("seconds", "queries"), [(1 / 64, 3840), (1 / 16, 1024), (0.5, 240)])
def test_the_mlperf_rule_needs_both_minimums_within_its_cap(seconds, queries):
    now, costs = [0.0], itertools.chain([9.0], itertools.repeat(seconds))

    def call():
        now[0] += next(costs)

    latency = measure_latency(call, MLPERF_MOBILE, lambda: now[0])
    assert (latency.queries, latency.p99_ms) == (queries, 1000 * seconds)


def test_a_model_is_scored_and_timed_and_an_ensemble_only_scored(tmp_path):
    data = write_clinic(tmp_path / "d", [("mel", CALLED_MELANOMA), ("nv", PASSED)])
    model = write_model(tmp_path / "m.tflite")
    options = BenchOptions(data=data, threads=1, rule=BRIEF, ensembles=("majority",))
    first, _, ensemble = bench([model, model], options)
    assert [each.accuracy.balanced_accuracy.value for each in (first, ensemble)] == [1, 1]
    assert (first.precision, ensemble.timings) == ("float32", [])
    assert (first.size_mb, first.multiply_adds) == (model.stat().st_size / 1e6, 16 * 768 + 2 + 3)
    (timing,) = first.timings
    assert 0 < timing.inference.p50_ms <= timing.inference.p90_ms <= timing.inference.p99_ms
    # This process holds TensorFlow, and is several times as large.
    assert 0 < timing.model_rss_mb < timing.peak_rss_mb < 150


def test_averaging_is_marked_and_timed(tmp_path):
    options = BenchOptions(threads=1, rule=BRIEF, average=True)
    (result,) = bench([write_model(tmp_path / "m.tflite")], options)
    assert (result.inferences_per_photo, result.quick) == (8, True)
    assert "8 inferences with --average" in how_timed(result)
    # HAM10000's originals have 600x450 pixels and take 215 to 365 kB.
    assert (result.photo.width_px, 250 < result.photo.size_kb < 350) == (600, True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stress": True}, "--stress needs labelled images"),
        ({"data": "d", "predictions": "model.tflite"}, r"End it in \.csv"),
        ({"photo": Path("nowhere.jpg")}, "nowhere.jpg cannot be read"),
    ],
)
def test_bad_options_are_refused_before_the_long_work(tmp_path, changes, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        bench([write_model(tmp_path / "m.tflite")], BenchOptions(**changes))


def test_a_raspberry_pi_is_described(tmp_path):
    files = {
        "proc/device-tree/model": "Raspberry Pi 5 Model B Rev 1.0\0",
        "proc/cpuinfo": "Features\t: fp asimd asimddp\nCPU part\t: 0xd0b\n",
        "sys/class/thermal/thermal_zone0/temp": "81500\n",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand\n",
        "sys/devices/platform/soc/soc:firmware/get_throttled": "50005\n",
    }
    assert pi_state(tmp_path) is None
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    device = describe_device(tmp_path)
    assert (device.board, device.cpu) == ("Raspberry Pi 5 Model B Rev 1.0", "Cortex-A76")
    assert device.int8_instructions == ["asimd", "asimddp"]
    assert pi_state(tmp_path) == PiState(81.5, "ondemand", 0x50005)


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (0, 0x5, "throttled during this run (under-voltage, throttled)"),
        (0, 0x80000, "throttled during this run (soft temperature limit)"),
        (0x20000, 0x20000, "throttled before or during this run (frequency capped)"),
    ],
)
def test_throttling_is_warned_of(before, after, told):
    assert told in throttle_warning(PiState(50, "", before), PiState(80, "", after))
    assert throttle_warning(PiState(50, "", 0), PiState(60, "", 0)) is None
