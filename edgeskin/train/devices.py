"""Where training runs: one device, several GPUs, or the machines that TF_CONFIG names."""

import functools
import json
import os
import shutil

from edgeskin.edge_runtime.device import cpu_flags
from edgeskin.errors import EdgeSkinError
from edgeskin.models import ModelSpec
from edgeskin.models.backend import tf
from edgeskin.parallel import core_count


@functools.cache
def choose_strategy() -> tf.distribute.Strategy:
    """Call it before any other TensorFlow work: a cluster cannot be joined later."""
    if os.environ.get("TF_CONFIG"):
        try:
            json.loads(os.environ["TF_CONFIG"])["cluster"]
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, tf.errors.OpError) as error:
            raise EdgeSkinError(
                f"TF_CONFIG does not describe a cluster that can be joined ({error!r:.120}). "
                "Correct it or unset it."
            ) from error
    if len(tf.config.list_physical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def describe_devices(strategy: tf.distribute.Strategy) -> str:
    """What trains, in words, so that a GPU that TensorFlow cannot use does not go unnoticed."""
    gpus = tf.config.list_physical_devices("GPU")
    if gpus:
        details = map(tf.config.experimental.get_device_details, gpus)
        here = ", ".join(each.get("device_name", "a GPU") for each in details)
    else:
        here = f"the CPU ({core_count()} of its cores)"
        if shutil.which("nvidia-smi"):
            here += ', since TensorFlow found no usable GPU; try: pip install ".[cuda]"'
    replicas = strategy.num_replicas_in_sync
    return f"{here}; {replicas} devices in all" if replicas > max(len(gpus), 1) else here


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes the run folder."""
    return bool(getattr(strategy.extended, "should_checkpoint", True))


def bfloat16_is_faster(spec: ModelSpec) -> bool:
    # Without CPU support bfloat16 is far slower. A rule decides, not a timing, so runs repeat.
    native = not cpu_flags().isdisjoint({"avx512_bf16", "amx_bf16"})
    return spec.bfloat16_helps and native and not tf.config.list_physical_devices("GPU")
