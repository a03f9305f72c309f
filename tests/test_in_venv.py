"""scripts/in-venv, with stand-ins for Python and pip."""

import os
import shutil
import subprocess

import pytest

PYTHON = """#!/bin/sh
[ "$1" = -c ] && exit {unsupported}
mkdir -p "$4/bin" && cp "$0" "$4/bin/python"
printf '#!/bin/sh\\nexit $PIP_EXIT' >"$4/bin/pip" && chmod +x "$4/bin/pip"
"""


@pytest.fixture
def in_venv(tmp_path, pytestconfig):
    shutil.copytree(pytestconfig.rootpath / "scripts", tmp_path / "scripts")
    (tmp_path / "pyproject.toml").touch()
    for name, unsupported in (("python3", 1), ("python3.14", 0)):
        (tmp_path / name).write_text(PYTHON.format(unsupported=unsupported))
        (tmp_path / name).chmod(0o755)

    def run(**variables):
        env = {"PATH": f"{tmp_path}:{os.defpath}", "PIP_EXIT": "0", **variables}
        command = [tmp_path / "scripts/in-venv", "train", "echo", "ran"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_a_failed_install_leaves_no_venv_and_the_next_picks_a_supported_python(in_venv, tmp_path):
    assert in_venv(PIP_EXIT="1").returncode == 1
    assert not (tmp_path / ".venv").exists()
    assert in_venv().stdout == "ran\n"
    (tmp_path / "pyproject.toml").write_text("changed")
    assert in_venv(PIP_EXIT="1").returncode == 1
    assert (tmp_path / ".venv").exists()


def test_an_unsupported_python_is_named(in_venv):
    assert "3.11 to 3.14, and found none (tried: python3)" in in_venv(PYTHON="python3").stderr
