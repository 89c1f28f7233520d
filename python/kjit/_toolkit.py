"""Finds NVIDIA's wheels, and runs the kjit command with them."""

import glob
import os
import sys


def wheels_folder() -> bytes | None:
    """The first folder on the import path that has NVRTC's wheel, unless the user has named a fallback."""
    if "KJIT_CUDA_FALLBACK" in os.environ:
        return None
    # Not the working directory, whose libraries nobody has asked to load.
    folders = (it for it in sys.path if it not in ("", os.getcwd()))
    return next((os.fsencode(it) for it in folders if glob.glob("nvidia/*/lib/libnvrtc.so.*", root_dir=it)), None)


def main() -> None:
    if folder := wheels_folder():
        os.environb[b"KJIT_CUDA_FALLBACK"] = folder
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "kjit"), ["kjit", *sys.argv[1:]])
