"""The tuner. Parameters go to the library as text, and come back as the values that were given."""

import dataclasses
import functools
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from . import _core
from ._errors import ArgumentError, Error, NotFoundError, expect
from ._modules import Kernel, Module, Path, Settings, describe, encode
from ._types import OUTPUT, detached

Choices = Mapping[str, Iterable[Any]]


@dataclasses.dataclass(frozen=True)
class Trial:
    """One configuration: `trial["TILE"]` is a parameter's value. `cost` is the winner's seconds."""

    values: dict[str, Any]
    cost: float
    _module: Module | None
    _kernel: str | None

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def module(self) -> Module:
        if not self._module:
            raise ArgumentError("allow is asked before there is a module")
        return self._module

    @property
    def kernel(self) -> Kernel:
        """The one that `kernel` names, with this trial's template arguments."""
        if not self._kernel:
            raise ArgumentError("tune was given no kernel")
        return self.module[self._kernel]


def _spell(value: Any) -> bytes:
    return encode(str(value).lower() if isinstance(value, bool) else str(value), "a parameter's value")


def tune(
    launch: Callable[[Trial], object],
    path: Path | None = None,
    *,
    problem: str,
    macros: Choices | None = None,
    templates: Choices | None = None,
    params: Choices | None = None,
    kernel: str | None = None,
    outputs: Sequence[Any] = (),
    in_place: Sequence[Any] = (),
    allow: Callable[[Trial], bool] | None = None,
    prepare: Callable[[Trial], object] | None = None,
    cost: Callable[[Trial], float] | None = None,
    reference: Mapping[str, Any] | None = None,
    tolerance: float = 0,
    absolute_tolerance: float = 0,
    tries: int | None = None,
    seconds: float = 0,
    **settings: Unpack[Settings],
) -> Trial:
    """Finds the fastest configuration that gives the reference's results, and remembers it. See kjit_tune.

    `macros` become -D options, `templates` replace their names in `kernel`, and only the callbacks read `params`.
    `problem` names all that kjit cannot see and that the answer depends on, such as the inputs' shapes.
    """
    device, desc = describe(path, settings)
    expect(str, "text", problem=problem, kernel="" if kernel is None else kernel)
    expect(Callable, "a function", launch=launch, allow=allow or print, prepare=prepare or print, cost=cost or print)
    expect(numbers.Real, "a number", tolerance=tolerance, absolute_tolerance=absolute_tolerance, seconds=seconds)
    expect(numbers.Integral | None, "an integer", tries=tries)
    expect(Mapping | None, "a dict", macros=macros, templates=templates, params=params, reference=reference)
    expect(list | tuple, "a list", outputs=outputs, in_place=in_place)
    groups = enumerate((macros, templates, params))
    given = [(name, values, kind) for kind, group in groups for name, values in (group or {}).items()]
    for name, values, _ in given:
        if not isinstance(name, str) or isinstance(values, str) or not isinstance(values, Iterable):
            raise ArgumentError(f"a parameter is a name and a list of values, not {name!r} and {values!r}")
    choices = {name: {_spell(it): it for it in values} for name, values, _ in given}
    if reference is not None and set(reference) != set(choices):
        raise ArgumentError(f"the reference needs one value for each of {', '.join(choices)}")
    wanted = reference and [_spell(reference[name]) for name in choices]
    module_of = functools.cache(lambda handle: Module(handle, device) if handle else None)

    @functools.cache
    def trial_of(texts: tuple[bytes, ...], handle: _core.Handle | None) -> Trial:
        chosen = dict(zip(choices, texts, strict=True))
        spelled = {name: chosen[name].decode() for name in templates or ()}
        instance = kernel and re.sub(r"\w+", lambda word: spelled.get(word[0], word[0]), kernel)
        values = {name: choices[name][text] for name, text in chosen.items()}
        return Trial(values, float("nan"), module_of(handle), instance)

    def call_back(event: str, trial: tuple[Any, ...]) -> tuple[int, float]:
        function = {"launch": launch, "allow": allow, "prepare": prepare, "cost": cost}[event]
        try:
            result: Any = function(trial_of(*trial[:2])) if function else None
        except (ArgumentError, NotFoundError):
            raise  # The program's own mistake.
        except Error as error:
            if event == "allow":
                raise
            return error.status, 0
        if event == "cost" and not hasattr(result, "__float__"):
            raise ArgumentError(f"cost must return a number, not {result!r}")
        return 0, float(result) if event == "cost" else bool(result) if event == "allow" else 0

    listed = [(name, list(choices[name]), kind) for name, _, kind in given]
    if device.copies_host_arrays:  # The copies are timed too.
        problem = f"{problem} with copies"
    search = (tolerance, absolute_tolerance, problem, 0 if tries is None else tries or -1, seconds)
    arrays = [(f"in_place[{index}]", it, OUTPUT) for index, it in enumerate(in_place)]
    arrays += [(f"outputs[{index}]", it, OUTPUT) for index, it in enumerate(outputs)]
    _kept = [detached(it) for it in (*in_place, *outputs)]
    best = device._tune(desc, listed, kernel, arrays, len(in_place), wanted, call_back, allow, cost, *search)
    return dataclasses.replace(trial_of(*best[:2]), cost=best[2])
