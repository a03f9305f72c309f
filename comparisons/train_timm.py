"""Peer for training_race.py: timm on PyTorch, fine-tuning MobileNetV4-Conv-Small at 224 px.

Usage: python train_timm.py SPLIT.json MINUTES. Prints one JSON line for each validation.
"""

import json
import math
import sys
import time
from pathlib import Path

import timm
import torch
from PIL import Image
from sklearn.metrics import balanced_accuracy_score
from torchvision import transforms

NORMALISE = [
    transforms.ToTensor(),
    transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
]
AUGMENT = [
    transforms.RandomResizedCrop(224, scale=(0.5, 1.0)),
    transforms.RandomHorizontalFlip(),
    transforms.RandomVerticalFlip(),
    transforms.ColorJitter(0.2, 0.2, 0.2),
]
CENTRE = [transforms.Resize(224), transforms.CenterCrop(224)]


def loader(rows: list[list], steps: list, *, training: bool) -> torch.utils.data.DataLoader:
    transform = transforms.Compose(steps + NORMALISE)

    def collate(batch: list[list]) -> tuple[torch.Tensor, torch.Tensor]:
        images = torch.stack([transform(Image.open(path).convert("RGB")) for path, _ in batch])
        labels = torch.tensor([label for _, label in batch])
        return images.contiguous(memory_format=torch.channels_last), labels

    return torch.utils.data.DataLoader(
        rows, 32, shuffle=training, drop_last=training, collate_fn=collate
    )


def main(split: dict[str, list[list]], seconds: float) -> None:
    torch.manual_seed(0)
    counts = torch.bincount(torch.tensor([label for _, label in split["train"]]))
    model = timm.create_model(
        "mobilenetv4_conv_small.e2400_r224_in1k", pretrained=True, num_classes=len(counts)
    ).to(memory_format=torch.channels_last)
    loss = torch.nn.CrossEntropyLoss(weight=counts.sum() / (len(counts) * counts))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=0.01)
    start, seen, progress = time.monotonic(), 0, 0.0
    while progress < 1:
        model.train()
        for images, labels in loader(split["train"], AUGMENT, training=True):
            progress = (time.monotonic() - start) / seconds
            if progress >= 1:
                break
            rate = 1e-3 * min(progress / 0.03, 1) * (1 + math.cos(math.pi * progress)) / 2
            optimizer.param_groups[0]["lr"] = rate
            optimizer.zero_grad()
            loss(model(images), labels).backward()
            optimizer.step()
            seen += len(labels)
        model.eval()
        with torch.inference_mode():
            batches = loader(split["validation"], CENTRE, training=False)
            predicted = torch.cat([model(images).argmax(1) for images, _ in batches])
        score = balanced_accuracy_score([label for _, label in split["validation"]], predicted)
        minutes = (time.monotonic() - start) / 60
        print(
            json.dumps({"minutes": minutes, "images": seen, "balanced_accuracy": score}), flush=True
        )


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), float(sys.argv[2]) * 60)
