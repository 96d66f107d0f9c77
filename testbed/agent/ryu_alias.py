"""Lets a Ryu app import os-ken, which is Ryu under other names."""

import re
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


def real_name(module: str) -> str:
    return re.sub(r"^ryu\b", "os_ken", module)


class _Alias:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.partition(".")[0] == "ryu" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        real = import_module(real_name(module.__name__))
        for name in [name for name in vars(real) if "OSKen" in name]:
            setattr(real, name.replace("OSKen", "Ryu"), getattr(real, name))
        sys.modules[module.__name__] = real


def install() -> None:
    sys.meta_path.insert(0, _Alias())
    # `from ryu.base import app_manager` finds a loaded module without coming here.
    for name in [name for name in sys.modules if name.partition(".")[0] == "os_ken"]:
        import_module("ryu" + name.removeprefix("os_ken"))
