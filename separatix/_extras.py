"""Late imports of optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or raise an error that gives the install command.

    The command never asks an index for this project: it is on none, and its import name is another's there.
    """
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise ImportError(
            f"This needs {package}, part of the '{extra}' extra. Run: pip install {package} "
            f'(or, in a clone of sklearn-separatix: pip install ".[{extra}]")'
        ) from error
