"""The package's copy of the headers' structs and constants, against the C compiler's."""

import ctypes
import subprocess
from importlib.resources import files
from typing import get_args

from tfvk import _call, _errors, _settings
from tfvk import _structs as c


def layout_claims():
    for name, struct in vars(c).items():
        if name.startswith("tfvk_") and issubclass(struct, ctypes.Structure):
            yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
            for field, _ in struct._fields_:
                place = getattr(struct, field)
                yield f"offsetof({name}, {field}) == {place.offset}"
                yield f"sizeof((({name} *)0)->{field}) == {place.size}"


def constant_claims():
    for name, value in vars(c).items():
        if name.isupper() and isinstance(value, int):
            yield f"TFVK_{name} == {value}"
    choices = _settings.Settings.__annotations__
    for prefix, names in {
        "": get_args(choices["activation"]),
        "NORM_": get_args(choices["norm"]),
        "POSITIONS_": get_args(choices["positions"]),
        "TASK_": get_args(choices["task"]),
        "EVENT_": _call.KINDS,
    }.items():
        for index, name in enumerate(names):
            yield f"TFVK_{prefix}{name.upper().replace('-', '_')} == {index}"
    for status, kind in _errors.BY_STATUS.items():
        name = kind.__name__.removesuffix("Error").removeprefix("OutOf").upper()
        yield f"TFVK_ERR_{name} == {status}"


def test_every_struct_and_constant_agrees_with_the_headers():
    claims = [*layout_claims(), *constant_claims()]
    assert len(claims) > 300
    source = "#include <tfvk/standard.h>\n#include <tfvk/tfvk.h>\n" + "".join(
        f'_Static_assert({claim}, "{claim}");\n' for claim in claims
    )
    include = files("tfvk") / "lib/../include"
    compiled = subprocess.run(
        ["cc", "-fsyntax-only", f"-I{include}", "-x", "c", "-"],
        input=source,
        capture_output=True,
        text=True,
    )
    assert compiled.returncode == 0, compiled.stderr
