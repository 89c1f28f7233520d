"""The fixture `kjit_device`, which runs a test on the emulator, and again on a GPU where there is one."""

import os
from collections.abc import Iterator

import pytest

from . import Device, Error, set_default_device


@pytest.fixture(params=["emulator", "gpu"])
def kjit_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """A new device, which is the default during the test. A GPU checks bounds, and takes NumPy arrays too."""
    if request.param == "emulator":
        device = Device("emulator")
    else:
        ordinal = os.environ.get("KJIT_DEVICE", "")
        try:
            device = Device(int(ordinal) if ordinal.isdigit() else 0, check_bounds=True, copies_host_arrays=True)
        except Error as error:
            if error.status != 1 or os.environ.get("KJIT_REQUIRE_GPU") == "1":
                raise
            pytest.skip(f"it needs a GPU: {error}")
    earlier = set_default_device(device)
    yield device
    set_default_device(earlier)
    device.synchronize()
