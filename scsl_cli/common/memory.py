"""Refusing work that cannot fit in memory, before it starts."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from scsl_cli.common.errors import InputError

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
ALWAYS_FITS = 1 << 24  # bytes; asking the system would take longer than such work

_allowance: int | None = None


def limit_memory(allowance: int | None) -> None:
    """Hold this process to the bytes that a supervisor, such as Dask, allows it."""
    global _allowance
    _allowance = allowance


def require_memory(subject: str, needed: int, remedy: str) -> None:
    """Refuse an allocation of `needed` bytes that cannot fit. `remedy` says how to need fewer."""
    if needed <= ALWAYS_FITS:
        return
    limit = memory_limit()
    if needed > limit:
        if _allowance:
            remedy += " Or start the Dask workers with a higher --memory-limit."
        raise InputError(
            f"{subject} needs about {needed / 1e9:,.1f} GB of memory, and the limit here is "
            f"{limit / 1e9:,.1f} GB. {remedy}"
        )


def memory_limit() -> int:
    """Return the bytes left to this process: by the machine, a container, Dask or `ulimit -v`."""
    total = psutil.virtual_memory().total
    whole = min([total, _allowance or total, *_cgroup_limits()])
    return min([max(whole - psutil.Process().memory_info().rss, 0), *_address_space_left()])


def _address_space_left() -> list[int]:
    if sys.platform != "linux":  # no other system enforces it
        return []
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return []
    return [max(limit - psutil.Process().memory_info().vms, 0)]


@cache
def _cgroup_limits() -> list[int]:
    limits = []
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # no such file, or it says "max"
            limits.append(int(file.read_text()))
    return limits


def _cgroup_limit_files() -> list[Path]:
    """Return the limit files of this process's control groups and those above, in v1 and v2."""
    if not OWN_CGROUPS.exists():
        return []
    files = []
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                files.append(CGROUP_ROOT / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(CGROUP_ROOT / "memory" / folder / "memory.limit_in_bytes")
    return files
