"""Export timm networks through litert-torch: export_timm.py HAM10000 FOLDER NAME...

Each keeps its ImageNet weights, and gets a linear classifier fitted on some HAM10000 images. That
is a weak model, but a real one, for trying converters on. Run it in an environment of its own, with
`timm` and `litert-torch`. The input is channels-first, with ImageNet's mean and deviation.
"""

import csv
import sys
from pathlib import Path

import litert_torch
import numpy as np
import timm
import torch
from PIL import Image

CLASSES = ("akiec", "bcc", "bkl", "df", "mel", "nv", "vasc")
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
SIZE_PX, IMAGES_OF_A_CLASS, PENALTY = 160, 80, 1.0


def examples(folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    paths = {path.stem: path for path in folder.rglob("*.jpg")}
    with next(folder.glob("HAM10000_metadata*")).open() as table:
        rows = list(csv.DictReader(table))
    images, labels = [], []
    for label, name in enumerate(CLASSES):
        for row in [row for row in rows if row["dx"] == name][:IMAGES_OF_A_CLASS]:
            images.append(Image.open(paths[row["image_id"]]).resize((SIZE_PX, SIZE_PX)))
            labels.append(label)
    inputs = torch.tensor((np.array(images) - MEAN) / STD, dtype=torch.float32)
    return inputs.permute(0, 3, 1, 2), torch.tensor(labels)


@torch.no_grad()
def classifier(name: str, inputs: torch.Tensor, labels: torch.Tensor) -> torch.nn.Module:
    """The network, with its last layer fitted by ridge regression."""
    network = timm.create_model(name, pretrained=True, num_classes=len(CLASSES)).eval()
    maps = (network.forward_features(batch) for batch in inputs.split(16))
    features = torch.cat([network.forward_head(each, pre_logits=True) for each in maps])
    mean = features.mean(dim=0)
    x, y = features - mean, 10.0 * torch.nn.functional.one_hot(labels)
    ridge = PENALTY * x.var(dim=0).sum() * torch.eye(len(x))
    kernel = x.T @ torch.linalg.solve(x @ x.T + ridge, y)
    last = network.get_classifier()
    last.weight[:], last.bias[:] = kernel.T.reshape(last.weight.shape), -mean @ kernel
    return network


if __name__ == "__main__":
    inputs, labels = examples(Path(sys.argv[1]))
    for name in sys.argv[3:]:
        exported = litert_torch.convert(
            classifier(name, inputs, labels), (inputs[:1].contiguous(),)
        )
        exported.export(str(Path(sys.argv[2], f"{name.split('.')[0]}.tflite")))
