"""The version of each operator, and the oldest runtime that has it.

A runtime or a delegate refuses an operator of a higher version than it knows, so each is written at
the lowest version that describes it. The numbers are those that TensorFlow's converter writes: see
`op_version.cc` and `runtime_version.cc` in its `tools/versioning`.
"""

from collections.abc import Iterable, Sequence

# operator: {the type of its first input: (version, runtime)}
_VERSIONS = {
    "CONV_2D": {"float32": (1, "1.5.0"), "int8": (3, "1.14.0"), "int16": (4, "2.3.0")},
    "DEPTHWISE_CONV_2D": {"float32": (1, "1.5.0"), "int8": (3, "1.14.0"), "int16": (5, "2.3.0")},
    "ADD": {"float32": (1, "1.5.0"), "int8": (2, "1.14.0"), "int16": (4, "2.6.0")},
    "MUL": {"float32": (1, "1.5.0"), "int8": (2, "1.14.0"), "int16": (4, "2.3.0")},
    "LOGISTIC": {"float32": (1, "1.14.0"), "int8": (2, "1.14.0"), "int16": (3, "2.3.0")},
    "MEAN": {"float32": (1, "1.6.0"), "int8": (2, "1.14.0"), "int16": (3, "2.4.0")},
    "SOFTMAX": {"float32": (1, "1.5.0"), "int8": (2, "1.14.0"), "int16": (3, "2.3.0")},
    "MAX_POOL_2D": {"float32": (1, "1.5.0"), "int8": (2, "1.14.0"), "int16": (3, "2.3.0")},
    "PAD": {"float32": (1, "1.5.0"), "int8": (2, "1.14.0"), "int16": (3, "2.4.0")},
    "CONCATENATION": {"float32": (1, "1.5.0"), "int8": (2, "1.14.0"), "int16": (3, "2.3.0")},
    "RESHAPE": dict.fromkeys(("float32", "int8", "int16"), (1, "1.5.0")),
    "HARD_SWISH": {"float32": (1, "1.15.0")},
    "MINIMUM": {"float32": (1, "1.14.0")},
    "DEQUANTIZE": {"uint8": (1, "1.13.1"), "int8": (2, "1.14.0"), "float16": (3, "1.15.0")},
    # uint8 becomes int8, and the others become int16.
    "QUANTIZE": {"uint8": (1, "1.14.0"), "int8": (2, "1.15.0"), "int16": (2, "1.15.0")},
}
_ENLARGING_MUL = 3, "1.15.0"


def operator_version(name: str, dtype: str, scales: Sequence[float]) -> tuple[int, str]:
    """`dtype` is the first input's type, and `scales` are the inputs' and then the output's."""
    if name == "MUL" and dtype == "int8" and scales[0] * scales[1] >= scales[2]:
        return _ENLARGING_MUL
    return _VERSIONS[name][dtype]


def newest(runtimes: Iterable[str]) -> str:
    return max(runtimes, key=lambda runtime: [int(part) for part in runtime.split(".")])
