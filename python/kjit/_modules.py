"""Devices, modules, kernels and variables."""

import math
import operator
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypedDict, Unpack

from . import _core
from ._errors import ArgumentError, expect
from ._libraries import stream_handle
from ._types import ANYWHERE, ARRAY, BOOL, OUTPUT, POINTER, RAW, STRUCT, Layout, Marked, detached, dtype_of, raw

if TYPE_CHECKING:
    import numpy

Path = str | os.PathLike[str]
Shape = int | tuple[int, ...]


def _switch(setting: bool | None) -> int:
    return 0 if setting is None else 1 if setting else 2


class Device(_core.Device):
    """A GPU or the emulator. None takes the variable KJIT_DEVICE, and any other None its variable too."""

    name: str
    arch: str
    ordinal: int
    is_emulator: bool
    copies_host_arrays: bool

    def __new__(
        cls,
        which: int | Literal["emulator", "auto"] | None = None,
        *,
        check_bounds: bool | None = None,
        copies_host_arrays: bool = False,
        emulator_arch: str | None = None,
        emulator_steps: int = 0,
        emulator_waivers: Path | None = None,
    ) -> Self:
        expect(int | str | None, "a GPU's number, 'emulator' or 'auto'", device=which)
        expect(int, "an integer", emulator_steps=emulator_steps)
        expect(str | None, "text", emulator_arch=emulator_arch)
        expect(str | os.PathLike | None, "a path", emulator_waivers=emulator_waivers)
        kind, ordinal = (1, which) if isinstance(which, int) else ({None: 0, "emulator": 2, "auto": 3}.get(which), 0)
        if kind is None or not 0 <= ordinal < 2**31:
            raise ArgumentError(f"a device is a GPU's number, 'emulator' or 'auto', not {which!r}")
        if not 0 <= emulator_steps < 2**64:
            raise ArgumentError(f"emulator_steps is {emulator_steps}, but must be from 0 to 2**64 - 1")
        waivers = emulator_waivers and os.fspath(emulator_waivers)
        switches = _switch(check_bounds), copies_host_arrays
        self = super().__new__(cls, kind, ordinal, *switches, emulator_arch, emulator_steps, waivers)
        self.name, self.arch, self.ordinal, self.is_emulator = self._describe()
        self.copies_host_arrays = copies_host_arrays
        return self

    def address(self, array: Any) -> _core.Address:
        """The array's address, for a struct's pointer member. It is an integer that holds while it is kept."""
        _core.Address(self, array)  # Its checks need the tensor itself.
        return _core.Address(self, detached(array))


_default: Device | None = None


def default_device() -> Device:
    """The device of calls that name none. It is opened at the first."""
    global _default
    opened = _default or Device()
    _default = _default or opened  # Another thread may have been first. A lock could be left held by a fork.
    return _default


def set_default_device(device: Device | None) -> Device | None:
    """Gives the one from before. With None, the next call opens a new one."""
    global _default
    expect(Device | None, "a kjit.Device", device=device)
    earlier, _default = _default, device
    return earlier


class Settings(TypedDict, total=False):
    """The members of a kjit_module_desc, and the device."""

    code: str | bytes
    name: str
    options: Iterable[str]
    instantiate: Iterable[str]
    headers: Mapping[str, str | bytes]
    arch: str
    compiler: str
    cache_dir: Path
    cuda_home: Path
    device: Device | None


def encode(text: Any, what: str) -> bytes:
    if not isinstance(text, str | bytes | os.PathLike):
        raise ArgumentError(f"{what} must be text, not {type(text).__name__}")
    data: bytes = text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in data:
        raise ArgumentError(f"{what} has a NUL character")
    return data


def describe(path: Path | None, settings: Mapping[str, Any]) -> tuple[Device, tuple[Any, ...]]:
    """The device, and the module's desc as the extension reads it."""
    for key in settings.keys() - Settings.__annotations__.keys():
        raise ArgumentError(f"there is no setting {key!r}; there are {', '.join(Settings.__annotations__)}")
    given = {key: value for key, value in {**settings, "path": path}.items() if value is not None}
    if not isinstance(given.get("device"), Device | None):
        raise ArgumentError(f"the device must be a kjit.Device, such as kjit.Device({given['device']!r})")
    for key in ("options", "instantiate"):
        if isinstance(given.get(key), str | bytes) or not isinstance(given.get(key, ()), Iterable):
            raise ArgumentError(f"{key} must be a list of strings, not {given[key]!r}")
    expect(Mapping, "a dict of names and code", headers=given.get("headers", {}))
    keys = ("name", "code", "path", "arch", "compiler", "cache_dir", "cuda_home")
    texts = (encode(given[key], key) if key in given else None for key in keys)
    lists = ([encode(it, key) for it in given.get(key, ())] for key in ("options", "instantiate"))
    headers = [(encode(name, "headers"), encode(code, "headers")) for name, code in given.get("headers", {}).items()]
    return given.get("device") or default_device(), (*texts, *lists, headers)


class Param(NamedTuple):
    """A kernel's parameter. `name` is "" where kjit cannot tell it."""

    name: str
    type: str
    is_pointer: bool
    is_written: bool
    layout: Layout

    @property
    def dtype(self) -> "numpy.dtype[Any]":
        """That of the value, or of the elements that it points to."""
        return dtype_of(self.layout)


class Kernel(_core.Kernel):
    """`kernel[grid, block](...)` launches it, and so does `kernel[grid, block, shared_bytes](...)`."""

    __slots__ = ()

    def configure(
        self,
        *,
        threads: Shape | None = None,
        grid: Shape | None = None,
        block: Shape | None = None,
        shared_bytes: int = 0,
        cluster: Shape | None = None,
        cooperative: bool = False,
        dependent: bool = False,
        stream: Any = None,
    ) -> Self:
        """Indexing, with all of a kjit_config. `stream` is PyTorch's, CuPy's, or has `__cuda_stream__`."""
        if (threads is None) == (grid is None):
            raise ArgumentError("give either threads or grid")
        held = None if stream is None else (stream, stream_handle(stream))
        flags = bool(cooperative) | bool(dependent) << 1
        return self._configure(grid, block, shared_bytes, threads, cluster, flags, held)

    @property
    def name(self) -> str:
        return self._describe()[0]

    @property
    def params(self) -> tuple[Param, ...]:
        return tuple(
            Param(name, spelling, kind == POINTER, kind == POINTER and not is_const, Layout(*layout))
            for layout, name, spelling, kind, is_const in self._describe()[2]
        )

    @property
    def variant_count(self) -> int:
        """How many specialised forms of it are loaded."""
        return self._describe()[3]

    def __repr__(self) -> str:
        return f"<kjit.Kernel {self._describe()[1]}>"


class Variables(Mapping[str, Any]):
    """A module's `__device__` and `__constant__` variables. Reading one gives a copy, which is read-only."""

    def __init__(self, handle: _core.Handle) -> None:
        self._handle = handle
        self._types = dict(handle.describe()[3])

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)

    def __contains__(self, name: object) -> bool:
        return name in self._types

    def _find(self, name: str) -> tuple[Layout, tuple[int, ...]]:
        expect(str, "a string", name=name)
        layout = Layout(*self._handle.layout(name))
        shape = tuple(map(int, re.findall(r"\[(\d+)\]", re.sub(r".*[>)]", "", self._types.get(name, "")))))
        rest = (layout.length or 1) // math.prod(shape)  # Such as the two parts of a complex number.
        return layout, (*shape, rest) if rest > 1 else shape

    def __getitem__(self, name: str) -> Any:
        import numpy

        layout, shape = self._find(name)
        array = numpy.zeros(shape, dtype_of(layout))
        self._handle.copy(name, [("the value", raw(array), OUTPUT | ANYWHERE)])
        array.flags.writeable = False  # A write to the copy would be lost.
        return array[()]

    def __setitem__(self, name: str, value: Any) -> None:
        """Takes an array of the variable's type, or Python numbers that fit it. It has that shape, or is flat."""
        import numpy

        layout, shape = self._find(name)
        if isinstance(value, int | float | list | tuple | _core.Address) and not isinstance(value, Marked):
            value = _convert(name, value, layout)
        given = tuple(getattr(value, "shape", ()))
        if len(given) > 1 and shape and given[: len(shape)] != shape[: len(given)]:
            raise ArgumentError(f"variable {name} has the shape {shape}, and the value {given}")
        array = numpy.asarray(value) if isinstance(value, numpy.generic) else value
        self._handle.copy(name, [("the value", array, ARRAY | ANYWHERE)])


def _convert(name: str, numbers: Any, layout: Layout) -> Any:
    import numpy

    dtype, given = dtype_of(layout), numpy.array(numbers, object)
    try:
        if layout.kind in (STRUCT, RAW):
            raise TypeError("it takes a structured NumPy value")
        if dtype.kind in "biu":
            integers = [operator.index(it) for it in given.flat]
            limits = (0, 1) if layout.kind == BOOL else (numpy.iinfo(dtype).min, numpy.iinfo(dtype).max)
            if not all(limits[0] <= it <= limits[1] for it in integers):
                raise OverflowError(f"a value does not fit {dtype}")
            return numpy.array(integers, dtype).reshape(given.shape)
        wide = numpy.array([float(it + 0) for it in given.flat])
        with numpy.errstate(over="ignore", invalid="ignore"):
            narrow = wide.astype(dtype)
        if not numpy.all(numpy.isfinite(narrow) | numpy.isnan(wide) | (narrow == wide)):
            raise OverflowError(f"a value does not fit {dtype}")
        return narrow.reshape(given.shape)
    except (TypeError, OverflowError) as error:
        raise ArgumentError(f"variable {name}: {error}") from None


class Info(NamedTuple):
    name: str
    compiler: str
    log: str
    ptx: str
    is_cached: bool
    kernels: tuple[str, ...]


class Module:
    """Its kernels are its attributes, and its items: `module.scale`, `module["fill<float>"]`."""

    def __init__(self, handle: _core.Handle, device: Device) -> None:
        self._handle = handle
        self._kernels: dict[str, Kernel] = {}
        self.device = device

    def __getitem__(self, name: str) -> Kernel:
        expect(str, "a string", name=name)
        return self._kernels.get(name) or self._kernels.setdefault(name, Kernel(self._handle, name))

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__") or name == "_kernels":
            raise AttributeError(name)
        return vars(self).setdefault(name, self[name])  # type: ignore[no-any-return]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("_handle", "_kernels", "device"):
            raise ArgumentError(f"to set a variable, write module.variables[{name!r}] = value")
        super().__setattr__(name, value)

    @property
    def variables(self) -> Variables:
        return Variables(self._handle)

    @property
    def info(self) -> Info:
        texts, is_cached, kernels, _ = self._handle.describe()
        name, compiler, log, ptx = (it.decode(errors="replace") for it in texts)
        return Info(name, compiler, log, ptx, is_cached, kernels)


def load(path: Path | None = None, *, specialize: bool | None = None, **settings: Unpack[Settings]) -> Module:
    """Loads a source file, or `code`. It compiles only if the cache has no valid entry."""
    if isinstance(path, str) and "__global__" in path:
        raise ArgumentError("that is source and no path; write load(code=source)")
    device, desc = describe(path, settings)
    return Module(device._load(desc, _switch(specialize)), device)
