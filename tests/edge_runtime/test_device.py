import pytest

from edgeskin.edge_runtime.device import pi_state


@pytest.mark.parametrize(("reply", "flags"), [("throttled=0x50000", 0x50000), ("VCHI failed", 5)])
def test_vcgencmd_is_asked_before_the_kernels_file(tmp_path, monkeypatch, reply, flags):
    for name, text in {
        "proc/device-tree/model": "Raspberry Pi 4",
        "sys/devices/platform/soc/soc:firmware/get_throttled": "5",
        "vcgencmd": f"#!/bin/sh\necho {reply}",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert pi_state(tmp_path).throttle_flags == flags
