"""The LiteRT interpreter, and what it can say about a graph."""

import importlib
import importlib.util
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeskin.errors import EdgeSkinError
from edgeskin.quiet import native_stderr_silenced

# 32-bit ARM has only LiteRT's predecessor, which has the same interface.
RUNTIME = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tflite_runtime"
_Interpreter = importlib.import_module(f"{RUNTIME}.interpreter").Interpreter
_Kernels = importlib.import_module(f"{RUNTIME}.interpreter").OpResolverType


@dataclass(frozen=True)
class Delegation:
    """How much of a graph runs in XNNPACK, the fast CPU backend. More partitions cost time."""

    partitions: int
    ops_outside: tuple[str, ...]


def runtime_version() -> str:
    return f"{RUNTIME.replace('_', '-')} {importlib.import_module(RUNTIME).__version__}"


def read_model(path: Path) -> bytes:
    """A `.tflite` file's bytes. Any other file is refused before it is read."""
    try:
        with path.open("rb") as file:
            if file.read(8)[4:] != b"TFL3":
                raise EdgeSkinError(
                    f"{path} is not a .tflite model. Make one with `edgeskin convert`."
                )
        return path.read_bytes()
    except IsADirectoryError as error:
        raise EdgeSkinError(
            f"{path} is a folder, not a model. Name the .tflite that `edgeskin convert` writes."
        ) from error
    except OSError as error:
        raise EdgeSkinError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def load_interpreter(
    content: bytes,
    threads: int,
    name: object,
    *,
    quiet: bool = True,
    free_side_px: int = 224,
    inner_tensors: bool = False,
    xnnpack: bool = True,
) -> Any:
    """An interpreter that is ready to run. It must be used by one thread at a time.

    A model that takes pictures of any height and width is set up for `free_side_px`.
    With `inner_tensors`, every tensor can be read after a run, and not only the outputs.
    """
    if threads < 1:
        raise EdgeSkinError(f"The number of threads must be 1 or more. Received {threads}.")
    kernels = _Kernels.AUTO if xnnpack else _Kernels.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        with native_stderr_silenced() if quiet else nullcontext():
            interpreter = _Interpreter(
                model_content=content,
                experimental_preserve_all_tensors=inner_tensors,
                num_threads=threads,
                experimental_op_resolver_type=kernels,
            )
            for tensor in interpreter.get_input_details():
                if len(tensor["shape"]) == 4 and -1 in tensor["shape_signature"][1:]:
                    sides = [free_side_px if n < 0 else n for n in tensor["shape_signature"][1:]]
                    interpreter.resize_tensor_input(tensor["index"], [1, *sides])
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise EdgeSkinError(
            f"{name} is damaged, or cannot run on {runtime_version()} ({cause}). "
            "Copy or convert it again."
        ) from error
    return interpreter


def operations(interpreter: Any) -> list[dict[str, Any]]:
    """The graph's operations in order, then one named DELEGATE for each XNNPACK partition."""
    return list(interpreter._get_ops_details())  # There is no public call for this.


def delegation(interpreter: Any) -> Delegation:
    # A partition takes the place of the operations that made its outputs, so the operations that
    # still run are those met on the way back from the model's outputs.
    producers = {tensor: op for op in operations(interpreter) for tensor in op["outputs"]}
    pending = [output["index"] for output in interpreter.get_output_details()]
    running = {}
    while pending:
        op = producers.get(pending.pop())
        if op is not None and op["index"] not in running:
            running[op["index"]] = op["op_name"]
            pending += list(op["inputs"])
    names = [running[index] for index in sorted(running)]
    return Delegation(names.count("DELEGATE"), tuple(n for n in names if n != "DELEGATE"))
