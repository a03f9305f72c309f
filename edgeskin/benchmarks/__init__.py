"""Accuracy, latency and memory, measured on real `.tflite` files. No TensorFlow."""

from edgeskin.benchmarks.bench import BenchOptions, BenchResult, bench
from edgeskin.benchmarks.report import write_figures, write_report
from edgeskin.benchmarks.results import at_prevalence, read_results
from edgeskin.benchmarks.timing import MLPERF_MOBILE, QUICK, Rule
from edgeskin.data.labels import LabelOptions
from edgeskin.data.sample import TableOptions
from edgeskin.model_file.foreign import ForeignOptions

__all__ = [
    "MLPERF_MOBILE",
    "QUICK",
    "BenchOptions",
    "BenchResult",
    "ForeignOptions",
    "LabelOptions",
    "Rule",
    "TableOptions",
    "at_prevalence",
    "bench",
    "read_results",
    "write_figures",
    "write_report",
]
