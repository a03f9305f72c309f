"""ImageNet weights: timm's safetensors where there are any, else Keras's own download."""

import io
import logging
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.graph import PIXEL_SCALE, PIXEL_ZERO
from edgeskin.models import ModelSpec, Pretrained
from edgeskin.models.backend import keras, layers
from edgeskin.models.network import architecture, split_at_features

_BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def load_pretrained(network: keras.Model, spec: ModelSpec, path: Path | None = None) -> None:
    """Fill the backbone from `path`, or else from the model's usual source."""
    if spec.pretrained is None:
        raise EdgeSkinError(f"{spec.name} has no ImageNet weights. Pass --weights none.")
    backbone = split_at_features(network)[0]
    if spec.pretrained.timm_name is None:
        _copy_from_keras(backbone, spec, path)
    else:
        port_timm(backbone, spec, path or fetch_timm(spec.pretrained.timm_name))
    adapt_input(backbone, spec.pretrained)


def fetch_timm(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    address = f"timm/{name}", "model.safetensors"
    if isinstance(cached := try_to_load_from_cache(*address), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(*address))
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise _unreachable(f"https://huggingface.co/timm/{name}", "model.safetensors") from error


def port_timm(backbone: keras.Model, spec: ModelSpec, path: Path) -> None:
    """Copy timm's weights into the backbone, layer by layer.

    PyTorch pads a strided convolution on the top and left where "same" pads the bottom and right.
    So such a network's kernels are turned by 180 degrees: it then computes exactly timm's features
    of the turned image, with no padding operations to run. A lesion has no right way up.
    """
    timm_name = getattr(architecture(spec), "timm_name", lambda name: name)
    step = -1 if spec.pretrained and spec.pretrained.turned else 1
    try:
        stored = load_file(path)
        for layer in filter(lambda layer: layer.weights, backbone.layers):
            name = timm_name(layer.name)
            if isinstance(layer, layers.BatchNormalization):
                layer.set_weights([stored[f"{name}.{part}"] for part in _BATCH_NORM_PARTS])
                continue
            axes = (2, 3, 0, 1) if isinstance(layer, layers.DepthwiseConv2D) else (2, 3, 1, 0)
            kernel = stored[f"{name}.weight"].transpose(axes)[::step, ::step]
            layer.set_weights([kernel, stored[f"{name}.bias"]] if layer.use_bias else [kernel])
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise EdgeSkinError(
            f"{path} does not hold timm's weights for {spec.name}. "
            "Name its model.safetensors, or pass --weights imagenet."
        ) from error


def adapt_input(backbone: keras.Model, pretrained: Pretrained) -> None:
    """Fold the weights' own normalisation into the first convolution, which then takes ours.

    This is exact but at the border, which is now padded with grey 128 and not the ImageNet mean.
    """
    convolution, following = [layer for layer in backbone.layers if layer.weights][:2]
    mean, std = np.array(pretrained.mean)[:, None], np.array(pretrained.std)[:, None]
    kernel = convolution.kernel.numpy()
    shift = (kernel * (PIXEL_ZERO / 255 - mean) / std).sum(axis=(0, 1, 2))
    convolution.kernel.assign(kernel / (255 * PIXEL_SCALE * std))
    if convolution.use_bias:
        convolution.bias.assign_add(shift)
    else:
        following.moving_mean.assign_sub(shift)


def _copy_from_keras(backbone: keras.Model, spec: ModelSpec, path: Path | None) -> None:
    try:
        with redirect_stdout(io.StringIO()):
            source = architecture(spec).application(
                include_top=False, weights=str(path or "imagenet")
            )
    except Exception as error:  # Keras raises a bare Exception when a download fails.
        if path is None:
            raise _unreachable("Keras's download site", "notop.h5 file") from error
        raise EdgeSkinError(
            f"{path} does not hold Keras's weights for {spec.name}. Name its notop.h5 file."
        ) from error
    for layer in filter(lambda layer: layer.weights, backbone.layers):
        layer.set_weights(source.get_layer(layer.name).get_weights())


def _unreachable(place: str, file: str) -> EdgeSkinError:
    return EdgeSkinError(
        f"The ImageNet weights could not be fetched from {place}. Check the network; or fetch the "
        f"{file} elsewhere and pass --weights PATH; or train from scratch with --weights none."
    )
