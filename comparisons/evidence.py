"""Convert and bench the runs that docs/results.md lists, and save the results.

It takes the parts named, or all. Files already converted are kept. Keep the machine idle.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from quantization import stock_int8
from store import save_benches

from edgeskin.benchmarks.bench import BenchOptions, bench
from edgeskin.benchmarks.timing import Rule
from edgeskin.convert.start import ConvertOptions, convert
from edgeskin.edge_runtime.classifier import BUNDLED_MODEL
from edgeskin.edge_runtime.ensemble import RULES
from edgeskin.models.backend import keras

RUNS = Path("runs")
PAPER = ("fcds-cnn", "mobilenetv3", "efficientnetv2b0", "inceptionresnetv2", "resnet152v2")
TIMING = BenchOptions(threads=1, rule=Rule(min_queries=100, min_seconds=2, max_seconds=3))


def converted(run: str, precision: str = "int8") -> Path:
    path = RUNS / run / f"model-{precision}.tflite"
    return path if path.exists() else convert(RUNS / run, ConvertOptions(precision)).path


def stock(name: str) -> Path:
    """Keras's own network as TensorFlow converts it. Its weights are random: it is only timed."""
    path = RUNS / f"stock-{name}.tflite"
    if not path.exists():
        options = {"include_preprocessing": False} if "V3" in name else {}
        network = getattr(keras.applications, name)((224, 224, 3), weights=None, **options)
        images = np.random.default_rng(0).uniform(-1, 1, (8, 224, 224, 3)).astype(np.float32)
        for layer in network.layers:
            layer.momentum = 0.0
        network(images, training=True)  # Until its batch norms see data, all activations are 0.
        path.write_bytes(stock_int8(network, images))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ham10000", type=Path)
    parser.add_argument("other_clinics", type=Path)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    ham = replace(TIMING, data=arguments.ham10000)
    other = replace(TIMING, data=arguments.other_clinics)
    parts = {
        "bundled": lambda: ({"bundled": BUNDLED_MODEL}, ham),
        "bundled-float32": lambda: ({"bundled": converted("bundled", "float32")}, ham),
        "bundled-averaged": lambda: ({"bundled": BUNDLED_MODEL}, replace(ham, average=True)),
        "bundled-other-clinics": lambda: ({"bundled": BUNDLED_MODEL}, other),
        "paper-int8": lambda: (
            {name: converted(f"paper/{name}") for name in PAPER},
            replace(ham, ensembles=RULES),
        ),
        "paper-float32": lambda: ({n: converted(f"paper/{n}", "float32") for n in PAPER}, ham),
        "default": lambda: ({"mobilenetv4": converted("mobilenetv4")}, ham),
        "teachers": lambda: (
            {"mobilenetv3-slim": converted("teacher"), "mobilenetv4": converted("default")},
            ham,
        ),
        "leak": lambda: ({by: converted(f"leak/{by}") for by in ("image", "lesion")}, ham),
        "stock": lambda: (
            {"bundled": BUNDLED_MODEL} | {n: stock(n) for n in ("MobileNetV3Large", "MobileNetV2")},
            TIMING,
        ),
    }
    for part in arguments.parts or parts:
        models, options = parts[part]()
        names = {str(path): name for name, path in models.items()}
        results = bench(list(models.values()), options)
        save_benches(part, [replace(r, model=names.get(r.model, r.model)) for r in results])


if __name__ == "__main__":
    main()
