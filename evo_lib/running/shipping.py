"""Sending a function to another process, so that it runs there as it would run here.

cloudpickle sends what a notebook cell defines, but of an imported module only the name. A worker
would then run the file as it is on disk, or as it was when that worker first imported it. So the
user's own modules travel too, with the functions and variables that they hold now.
"""

import importlib
import io
import os
import pickle
import socket
import sys
import sysconfig
from contextlib import suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
WITHOUT_IDENTITY = (str, bytes, int, float, tuple, type(None), ModuleType, FunctionType, type)


class Parcel(NamedTuple):
    function: bytes
    modules: dict[str, tuple[str, bytes]]  # name -> its file, and its variables
    folder: str
    path: list[str]
    sender: tuple[int, str]


def pack(function: Any) -> Parcel:
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:  # each kind of object objects to pickling in its own way
        raise TypeError(
            f"The objective cannot be sent to worker processes ({error}). Make that object "
            "inside the objective, or pass a ThreadPoolExecutor as workers."
        ) from error
    own, owners = _own_modules(), dict[int, tuple[str, str]]()
    for name, module in own.items():  # a module comes after those that it imports
        for variable, value in _variables(module).items():
            defined_here = isinstance(value, FunctionType | type) and value.__module__ == name
            if defined_here or not isinstance(value, WITHOUT_IDENTITY):
                owners.setdefault(id(value), (name, variable))
    modules = {name: (str(one.__file__), _pickled(one, owners)) for name, one in own.items()}
    return Parcel(pickled, modules, str(Path.cwd()), list(sys.path), _this_process())


def unpack(parcel: Parcel) -> Any:
    """Make this process like the sender's, and return the function."""
    if parcel.sender != _this_process():  # a cluster's workers can be threads of the sender
        with suppress(OSError):  # another machine may lack the folder
            os.chdir(parcel.folder)
        others = [place for place in sys.path if place not in parcel.path]
        sys.path[:] = [*parcel.path, *others]
        for name in _own_modules():
            del sys.modules[name]
        finders = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
        sys.meta_path[:] = [_Finder(parcel.modules), *finders]
        importlib.invalidate_caches()
    return pickle.loads(parcel.function)


def _this_process() -> tuple[int, str]:
    return os.getpid(), socket.gethostname()


def _own_modules() -> dict[str, ModuleType]:
    """The imported modules that are plain Python files outside the installed libraries."""
    modules = {name: one for name, one in sys.modules.copy().items() if type(one) is ModuleType}
    files = {name: str(vars(module).get("__file__")) for name, module in modules.items()}
    compiled = (name for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES)))
    libraries = {"evo_lib", "__main__", "__mp_main__", *(name.split(".")[0] for name in compiled)}
    return {
        name: modules[name]
        for name, file in files.items()
        if file.endswith(".py")
        and name == modules[name].__name__
        and name.split(".")[0] not in libraries
        and not file.startswith(STANDARD_LIBRARY)
        and not any(folder in file for folder in ("site-packages", "dist-packages"))
    }


def _variables(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).copy().items() if name[:2] != "__"}


def _pickled(module: ModuleType, owners: dict[int, tuple[str, str]]) -> bytes:
    """The module's variables. One that cannot travel, such as a lock, is made anew by its file."""

    def dumps(value: Any) -> bytes | None:
        with suppress(Exception), io.BytesIO() as file:
            _Pickler(file, module, owners).dump(value)
            return file.getvalue()
        return None

    variables = _variables(module)
    by_value = module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    cloudpickle.register_pickle_by_value(module)
    try:
        whole = dumps(variables)
        return whole or dumps({name: x for name, x in variables.items() if dumps(x)}) or b""
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)


class _Pickler(cloudpickle.Pickler):
    """Pickles one module's objects, and refers by name to those that other modules hold."""

    def __init__(self, file: Any, module: ModuleType, owners: dict[int, tuple[str, str]]) -> None:
        super().__init__(file)
        self.module, self.owners = module, owners
        # Its functions get the module's own variables as their globals, instead of a copy.
        self.globals_ref[id(vars(module))] = vars(module)

    def persistent_id(self, value: Any) -> tuple[str, str | None] | None:
        if value is vars(self.module):
            return self.module.__name__, "__dict__"
        if isinstance(value, ModuleType) and sys.modules.get(value.__name__) is value:
            return value.__name__, None
        owner = self.owners.get(id(value))
        return owner if owner and owner[0] != self.module.__name__ else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, owner: tuple[str, str | None]) -> Any:
        name, variable = owner
        module = importlib.import_module(name)
        return module if variable is None else getattr(module, variable)


class _Finder(MetaPathFinder):
    """Lets `import` find the sender's modules, so that only those that are used get unpacked."""

    def __init__(self, modules: dict[str, tuple[str, bytes]]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        file, variables = self.modules[name]
        loader = _Loader(name, file)
        loader.variables = variables
        return spec_from_file_location(name, file, loader=loader)


class _Loader(SourceFileLoader):
    variables = b""

    def exec_module(self, module: ModuleType) -> None:
        # The file may be on another machine, or half edited. What the sender holds is what counts.
        with suppress(Exception):
            exec(compile(Path(self.path).read_bytes(), self.path, "exec"), vars(module))
        vars(module).update(_Unpickler(io.BytesIO(self.variables)).load())
