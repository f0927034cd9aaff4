"""How loops are compiled: cached on disk, and free of the GIL so that threads can run them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

from scsl_cli.common.files import digest


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function with numba on its first call, caching it on disk where possible."""
    # numba's cache notices a change to the function's own file, but not to those that it calls.
    function.__qualname__ += f"_{_sources_digest(Path(function.__code__.co_filename).parent)}"
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return njit(function, **options)


def compiled_within(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled ones call. With no entry for Python, it is quicker."""
    return register_jitable(error_model="numpy")(function)


@cache
def _sources_digest(folder: Path) -> str:
    return digest([path.read_bytes().hex() for path in sorted(folder.glob("*.py"))])[:8]
