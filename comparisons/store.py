"""The committed result files: one for each comparison, with the machine beside each entry."""

import json
from dataclasses import asdict
from pathlib import Path

from edgeskin.benchmarks.device import describe_device
from edgeskin.edge_runtime.files import write_atomically

FOLDER = Path(__file__).parent / "results"


def load_results(name: str) -> dict:
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save_result(name: str, key: str, result: dict) -> None:
    results = {**load_results(name), key: {**result, "device": asdict(describe_device())}}
    rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 5))
    write_atomically(FOLDER / f"{name}.json", f"{json.dumps(rounded, indent=1)}\n".encode())
