"""The machine that a figure was measured on."""

import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from edgeskin.edge_runtime.litert import runtime_version
from edgeskin.parallel import core_count

_INT8_FLAGS = ("avx2", "avx_vnni", "avx512_vnni", "amx_int8", "neon", "asimd", "asimddp", "i8mm")
# An ARM kernel names the core only by its part number.
_ARM_PARTS = {"0xd03": "Cortex-A53", "0xd08": "Cortex-A72", "0xd0b": "Cortex-A76"}
# The bits of `vcgencmd get_throttled`. The same bit, 16 higher, means "at some time since boot".
_THROTTLE_BITS = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_SINCE_BOOT = 16
ROOT = Path("/")


@dataclass(frozen=True)
class Device:
    board: str  # "" where the system does not say
    cpu: str
    machine: str
    cores: int
    int8_instructions: list[str]
    system: str
    runtime: str


@dataclass(frozen=True)
class PiState:
    temperature_c: float | None
    governor: str | None
    throttle_flags: int | None


def cpu_flags(root: Path = ROOT) -> set[str]:
    return set(_cpu_field("flags|Features", root).split())


def describe_device(root: Path = ROOT) -> Device:
    flags = cpu_flags(root)
    return Device(
        board=_board(root) or _read(root / "sys/devices/virtual/dmi/id/product_name"),
        cpu=_ARM_PARTS.get(_cpu_field("CPU part", root))
        or _cpu_field("model name", root)
        or platform.processor(),
        machine=platform.machine(),
        cores=core_count(),
        int8_instructions=[flag for flag in _INT8_FLAGS if flag in flags],
        system=f"{platform.system()} {platform.release().split('-')[0]}",
        runtime=runtime_version(),
    )


def pi_state(root: Path = ROOT) -> PiState | None:
    """A Raspberry Pi's temperature and throttling now, or None on any other machine."""
    if "Raspberry Pi" not in _board(root):
        return None
    millidegrees = _read(root / "sys/class/thermal/thermal_zone0/temp")
    # The kernel's file loses the "since boot" bits, so it is only for a Pi without vcgencmd.
    flags = _vcgencmd_flags() or _read(root / "sys/devices/platform/soc/soc:firmware/get_throttled")
    return PiState(
        temperature_c=int(millidegrees) / 1000 if millidegrees else None,
        governor=_read(root / "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") or None,
        throttle_flags=int(flags, 16) if flags else None,
    )


def throttle_warning(before: PiState | None, after: PiState | None) -> str | None:
    """What to tell the user if the Pi throttled between, or before, the two readings."""
    if before is None or after is None or after.throttle_flags is None:
        return None
    old, new = before.throttle_flags or 0, after.throttle_flags
    # Throttled at either reading, or a "since boot" bit was set between them.
    during = old | new | (new & ~old) >> _SINCE_BOOT
    for bits, when in ((during, "during"), (new >> _SINCE_BOOT, "before or during")):
        if causes := [name for bit, name in enumerate(_THROTTLE_BITS) if bits >> bit & 1]:
            return (
                f"The Pi throttled {when} this run ({', '.join(causes)}), so the timings may be "
                "too slow. Cool it, check its power supply, reboot and measure again."
            )
    return None


def _vcgencmd_flags() -> str:
    try:
        command = ["vcgencmd", "get_throttled"]
        output = subprocess.run(command, capture_output=True, text=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "".join(re.findall(r"throttled=(0x[0-9a-fA-F]+)", output))


def _board(root: Path) -> str:
    return _read(root / "proc/device-tree/model") or _cpu_field("Model", root)


def _cpu_field(name: str, root: Path) -> str:
    match = re.search(rf"^(?:{name})\s*: (.*)$", _read(root / "proc/cpuinfo"), re.MULTILINE)
    return match[1] if match else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""
