"""What the tests share."""

import subprocess
import sys
import textwrap

import kjit
import pytest


@pytest.fixture
def emulator():
    device = kjit.Device("emulator")
    earlier = kjit.set_default_device(device)
    yield device
    kjit.set_default_device(earlier)


@pytest.fixture(params=["in place", "copied", "gpu"])
def any_device(request):
    """Also the copies that a GPU makes of NumPy arrays, tried on the emulator."""
    try:
        which = 0 if request.param == "gpu" else "emulator"
        device = kjit.Device(which, check_bounds=which == 0, copies_host_arrays=request.param != "in place")
    except kjit.Error as error:
        pytest.skip(str(error))
    earlier = kjit.set_default_device(device)
    yield device
    kjit.set_default_device(earlier)


@pytest.fixture
def python(tmp_path, monkeypatch):
    """Runs a program on the emulator, and gives what it printed."""
    monkeypatch.setenv("KJIT_DEVICE", "emulator")

    def run(program):
        command = [sys.executable, "-c", textwrap.dedent(program)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
