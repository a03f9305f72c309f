"""Convert and bench the runs that docs/paper.md lists, and save the results.

It takes the parts named, or all. Files already converted are kept. Keep the machine idle.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from store import TIMING, bench_by_name, save_benches

from edgeskin.convert.start import ConvertOptions, convert
from edgeskin.edge_runtime.ensemble import RULES

RUNS = Path("runs")
PAPER = ("fcds-cnn", "mobilenetv3", "efficientnetv2b0", "inceptionresnetv2", "resnet152v2")


def converted(run: str, precision: str = "int8") -> Path:
    path = RUNS / run / f"model-{precision}.tflite"
    return path if path.exists() else convert(RUNS / run, ConvertOptions(precision)).path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ham10000", type=Path)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    ham = replace(TIMING, data=arguments.ham10000)
    # Each part is a list of calls to `bench`. Models with different splits need a call each.
    parts = {
        "paper-int8": lambda: [
            ({name: converted(f"paper/{name}") for name in PAPER}, replace(ham, ensembles=RULES))
        ],
        "paper-float32": lambda: [({n: converted(f"paper/{n}", "float32") for n in PAPER}, ham)],
        "leak": lambda: [({by: converted(f"leak/{by}")}, ham) for by in ("image", "lesion")],
    }
    for part in arguments.parts or parts:
        save_benches(part, [r for call in parts[part]() for r in bench_by_name(*call)])


if __name__ == "__main__":
    main()
