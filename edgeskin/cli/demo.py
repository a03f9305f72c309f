from pathlib import Path
from typing import Annotated

from typer import Option

from edgeskin.cli.bench import print_result
from edgeskin.cli.convert import print_conversion
from edgeskin.cli.predict import print_each
from edgeskin.cli.terminal import TerminalProgress

_REAL_DATA = """With real images:
  edgeskin data download ham10000 ham10000
  edgeskin train ham10000 --out runs/first
  edgeskin convert runs/first --int8
  edgeskin bench runs/first/model-int8.tflite --data ham10000
  edgeskin predict photo.jpg --model runs/first/model-int8.tflite"""


def demo(
    out: Annotated[Path | None, Option(help="A new folder. Default: edgeskin-demo.")] = None,
) -> None:
    """Train, convert, bench and predict on generated lesions, offline, in about a minute."""
    from edgeskin.demo import SYNTHETIC, run_demo, unused_folder
    from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE
    from edgeskin.edge_runtime.classifier import Classifier

    outcome = run_demo(out or unused_folder("edgeskin-demo"), TerminalProgress())
    print_conversion(outcome.conversion)
    print_result(outcome.result)
    print()
    classifier = Classifier(outcome.conversion.path)
    list(print_each(classifier, ((str(path), classifier.predict(path)) for path in outcome.photos)))
    print(f"\n{SYNTHETIC}\n{NOT_A_MEDICAL_DEVICE}\n\n{_REAL_DATA}")
