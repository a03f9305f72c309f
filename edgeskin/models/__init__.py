"""The model registry. It imports no TensorFlow: an architecture is loaded when it is built.

To add a model, write a module here with `backbone(image)` and add one entry below.
"""

from dataclasses import dataclass, replace

from edgeskin.errors import EdgeSkinError

Rgb = tuple[float, float, float]
LEARNING_RATE = 1.5e-3  # for weights that start at random
_FILE_RATE = 3e-4


@dataclass(frozen=True)
class Pretrained:
    """Where a backbone's ImageNet weights are, and what input they expect."""

    timm_name: str | None  # None: Keras's own download
    mean: Rgb = (0.485, 0.456, 0.406)
    std: Rgb = (0.229, 0.224, 0.225)
    turned: bool = False  # Rotate the kernels to match PyTorch's padding; see `port_timm`.


@dataclass(frozen=True)
class ModelSpec:
    """A registered architecture. Its backbone is in the module of the same name."""

    name: str
    summary: str
    parameters_millions: float  # with seven classes; a test checks it against the built model
    pretrained: Pretrained | None
    head_units: tuple[int, ...] = (1024, 512)  # hidden dense layers after the pooling
    head_batch_norm: bool = True
    image_size_px: int = 224  # unless another is asked for, or the pictures are smaller
    min_image_size_px: int = 32
    fine_tuning_rate: float = LEARNING_RATE
    bfloat16_helps: bool = False  # measured, on a CPU that has the instructions
    # With pretrained weights, this layer and those before it are not trained, to save time.
    frozen_through: str | None = None


_HALF = (0.5, 0.5, 0.5)
_MOBILENETV3 = Pretrained("mobilenetv3_large_100.ra_in1k", turned=True)
DEFAULT_MODEL = "mobilenetv4"
MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec(
            "mobilenetv4",
            "MobileNetV4-Conv-Small",
            1.29,
            Pretrained("mobilenetv4_conv_small.e2400_r224_in1k", turned=True),
            head_units=(),
            image_size_px=160,
            # Its weights are a quarter of the usual size, so each of Adam's steps goes further.
            fine_tuning_rate=3e-4,
            bfloat16_helps=True,
        ),
        ModelSpec(
            "mobilenetv3",
            "MobileNetV3-Large",
            4.51,
            _MOBILENETV3,
        ),
        ModelSpec(
            "mobilenetv3-slim",
            "MobileNetV3-Large, with no hidden head",
            3.00,
            _MOBILENETV3,
            head_units=(),
            image_size_px=192,
            fine_tuning_rate=5e-4,
        ),
        ModelSpec(
            "efficientnetv2b0",
            "EfficientNetV2B0",
            7.50,
            Pretrained("tf_efficientnetv2_b0.in1k"),
            head_units=(1024, 256),
            fine_tuning_rate=1e-3,
            head_batch_norm=False,
        ),
        ModelSpec(
            "efficientnetv2s",
            "EfficientNetV2-S",
            20.34,
            Pretrained("tf_efficientnetv2_s.in21k_ft_in1k", _HALF, _HALF),
            head_units=(),
            image_size_px=192,
            fine_tuning_rate=5e-4,
            bfloat16_helps=True,
            frozen_through="blocks.2.3.add",
        ),
        ModelSpec(
            "inceptionresnetv2",
            "InceptionResNetV2",
            56.48,
            Pretrained("inception_resnet_v2.tf_in1k", _HALF, _HALF),
            min_image_size_px=75,
            bfloat16_helps=True,
        ),
        ModelSpec(
            "resnet152v2", "ResNet152V2", 60.96, Pretrained(None, _HALF, _HALF), bfloat16_helps=True
        ),
        ModelSpec(
            "fcds-cnn",
            "FCDS-CNN (a reconstruction)",
            0.49,
            None,
            head_units=(256, 128),
            head_batch_norm=False,
            bfloat16_helps=True,
        ),
        ModelSpec("cancernet", "CancerNet (a reconstruction)", 0.09, None, head_units=(256,)),
        ModelSpec(
            "mobilenetv2",
            "MobileNetV2",
            2.27,
            Pretrained("mobilenetv2_100.ra_in1k", turned=True),
            head_units=(),
        ),
        ModelSpec("resnet50", "ResNet-50", 23.58, Pretrained("resnet50.a1_in1k"), head_units=()),
        ModelSpec("densenet169", "DenseNet-169", 12.65, Pretrained(None), head_units=()),
    )
}


def file_spec(architecture: str, size_px: int) -> ModelSpec:
    """For a network that is read from a `.tflite`, which may be of no registered architecture."""
    known = MODELS.get(architecture, ModelSpec(architecture, "read from a model file", 0, None))
    return replace(
        known,
        image_size_px=size_px,
        min_image_size_px=min(known.min_image_size_px, size_px),
        fine_tuning_rate=_FILE_RATE,
    )


def model_spec(name: str) -> ModelSpec:
    if name.lower() not in MODELS:
        raise EdgeSkinError(f"There is no model '{name}'. Choose one of: {', '.join(MODELS)}.")
    return MODELS[name.lower()]
