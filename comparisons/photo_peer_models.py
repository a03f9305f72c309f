"""Model files for the peers of photo_to_answer.py, which runs this in the peers' environment.

Usage: python photo_peer_models.py MODEL.tflite FOLDER
ONNX Runtime and ExecuTorch get the same network, quantized to int8 by their own tools. Ultralytics
gets its smallest classifier, exported to ONNX. They are for timing only: the quantizers are
calibrated on noise, and the Ultralytics network is untrained, with its default 1,000 classes.
"""

import importlib.metadata
import json
import math
import os
import sys
from pathlib import Path

import numpy as np
import torch
from packaging.requirements import Requirement
from torch.nn import functional

from edgeskin.model_file.graph import IMAGE, Graph, Op
from edgeskin.model_file.model import ModelFile

ULTRALYTICS_MODEL = "yolo26n-cls"
PACKAGES = {
    "LiteRT": "ai-edge-litert",
    "ONNX Runtime": "onnxruntime",
    "ExecuTorch": "executorch",
    "Ultralytics": "ultralytics",
}
_GPU_PACKAGES = ("nvidia", "cuda", "triton")


class Network(torch.nn.Module):
    """An edgeskin graph in PyTorch. It pads evenly, as networks made in PyTorch do."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph_ops = graph
        self.layers = torch.nn.ModuleList(map(_convolution, graph))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        tensors = {IMAGE: image}
        for op, layer in zip(self.graph_ops, self.layers, strict=True):
            first, *others = (tensors[name] for name in op.inputs)
            if op.constant is not None:
                others = [torch.tensor(op.constant, dtype=torch.float32).reshape(1, -1, 1, 1)]
            tensors[op.name] = _clamped(_apply(op, layer, first, others), *op.clamp)
        return tensors[self.graph_ops[-1].name].flatten(1)


def _convolution(op: Op) -> torch.nn.Module:
    if not op.weighted:
        return torch.nn.Identity()
    side, _, inputs, outputs = op.kernel.shape
    groups = outputs if op.kind == "depthwise" else 1
    padding = side // 2 if op.padding == "same" else 0
    layer = torch.nn.Conv2d(inputs * groups, outputs, side, op.stride, padding, groups=groups)
    layer.weight.data = torch.tensor(op.kernel.transpose(3, 2, 0, 1).copy())
    layer.bias.data = torch.tensor(op.bias)
    return layer


def _apply(op: Op, layer: torch.nn.Module, first: torch.Tensor, others: list) -> torch.Tensor:
    match op.kind:
        case "conv" | "depthwise":
            return layer(first)
        case "add":
            return first + others[0]
        case "mul":
            return first * others[0]
        case "sigmoid":
            return first.sigmoid()
        case "hard_swish":
            return functional.hardswish(first)
        case "mean":
            return functional.adaptive_avg_pool2d(first, 1)
        case "pad":
            return functional.pad(first, (*op.margins[1], *op.margins[0]))
    raise SystemExit(f"This comparison has no PyTorch form of the operation '{op.kind}'.")


def _clamped(tensor: torch.Tensor, low: float, high: float) -> torch.Tensor:
    if (low, high) == (-math.inf, math.inf):
        return tensor
    return tensor.relu() if (low, high) == (0, math.inf) else functional.hardtanh(tensor, low, high)


def write_onnx(network: Network, image: torch.Tensor) -> None:
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):
        batches = iter([{IMAGE: image.numpy()}])

        def get_next(self) -> dict | None:
            return next(self.batches, None)

    torch.onnx.export(network, (image,), "float.onnx", input_names=[IMAGE], dynamo=False)
    # Unsigned activations and signed weights are ONNX Runtime's fastest pairing on x86.
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        "float.onnx", "int8.onnx", Images(), per_channel=True, activation_type=unsigned
    )


def write_executorch(network: Network, image: torch.Tensor) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
    from executorch.exir import to_edge_transform_and_lower
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    settings = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer().set_global(settings)
    prepared = prepare_pt2e(torch.export.export(network, (image,)).module(), quantizer)
    prepared(image)
    exported = torch.export.export(convert_pt2e(prepared), (image,))
    lowered = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()])
    Path("int8.pte").write_bytes(lowered.to_executorch().buffer)


def write_ultralytics() -> None:
    from ultralytics import YOLO

    exported = YOLO(f"{ULTRALYTICS_MODEL}.yaml").export(format="onnx", imgsz=224)
    Path(exported).rename("ultralytics.onnx")


def installed_mb(package: str) -> float:
    """The package and all that it requires, but for the GPU libraries of a CUDA PyTorch."""
    pending, files = [package], {}
    while pending:
        name = pending.pop()
        if name in files or name.startswith(_GPU_PACKAGES):
            continue
        distribution = importlib.metadata.distribution(name)
        files[name] = {f.locate(): f.size or 0 for f in distribution.files if "cuda" not in f.name}
        needs = map(Requirement, distribution.requires or [])
        pending += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return sum({path: n for each in files.values() for path, n in each.items()}.values()) / 1e6


def main(model: str, folder: str) -> None:
    source = ModelFile.open(Path(model))
    os.chdir(folder)
    network, side = Network(source.network()).eval(), source.card.image_size_px
    image = torch.tensor(np.random.default_rng(0).uniform(-1, 1, (1, 3, side, side))).float()
    write_onnx(network, image)
    write_executorch(network, image)
    write_ultralytics()
    sizes = {name: installed_mb(package) for name, package in PACKAGES.items()}
    Path("installed.json").write_text(json.dumps(sizes))  # Last: it marks a whole folder.


if __name__ == "__main__":
    main(*sys.argv[1:])
