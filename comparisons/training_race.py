"""Give timm, plain Keras and edgeskin the same minutes on the same split, one after another.

Keep the machine idle. Each contestant's history is saved as it ends; `--only` runs one of them.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from store import save_result

from edgeskin.data.dataset import open_dataset
from edgeskin.data.split import SplitOptions, split_dataset


def run_peer(python: str, script: str, data: Path, minutes: float) -> list[dict]:
    dataset = open_dataset(data)
    classes = list(dataset.classes)
    rows = {
        subset: [[str(r.sample.image.path), classes.index(r.sample.label)] for r in records]
        for subset, records in split_dataset(dataset, SplitOptions()).items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        split = Path(scratch, "split.json")
        split.write_text(json.dumps(rows))
        command = [python, Path(__file__).with_name(script), split, str(minutes)]
        return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def run_edgeskin(data: Path, run: Path, minutes: float) -> list[dict]:
    command = ["edgeskin", "train", data, "--out", run, "--minutes", str(minutes)]
    subprocess.run([sys.executable, "-m", *command], check=True)
    with (run / "history.csv").open() as file:
        return [
            {
                "minutes": float(row["minutes"]),
                "images": int(row["images_seen"]),
                "balanced_accuracy": float(row["validation_balanced_accuracy"]),
            }
            for row in csv.DictReader(file)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--torch-python", default=sys.executable, help="a Python with timm")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--only", choices=("timm", "keras", "edgeskin"))
    parser.add_argument("--out", type=Path, default=Path("runs/mobilenetv4"))
    arguments = parser.parse_args()
    data, minutes = arguments.data, arguments.minutes
    contestants = {
        "timm": lambda: run_peer(arguments.torch_python, "train_timm.py", data, minutes),
        "keras": lambda: run_peer(sys.executable, "train_keras.py", data, minutes),
        "edgeskin": lambda: run_edgeskin(data, arguments.out, minutes),
    }
    for name, run in contestants.items():
        if arguments.only in (None, name):
            save_result("training-race", name, {"history": run()})


if __name__ == "__main__":
    main()
