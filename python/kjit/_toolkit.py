"""Finds NVIDIA's wheels, and runs the kjit command with them."""

import glob
import os
import sys


def wheels_folder() -> str | None:
    """The first folder on the import path that has NVRTC's wheel."""
    patterns = ((folder, os.path.join(glob.escape(folder), "nvidia/*/lib/libnvrtc.so.*")) for folder in sys.path)
    # Not the working directory, whose libraries nobody has asked to load.
    return next((it for it, pattern in patterns if it not in ("", os.getcwd()) and glob.glob(pattern)), None)


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "bin", "kjit")
    if folder := wheels_folder():
        os.environ.setdefault("KJIT_CUDA_FALLBACK", folder)
    os.execv(command, ["kjit", *sys.argv[1:]])
