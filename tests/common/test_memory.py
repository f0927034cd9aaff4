import subprocess
import sys
from types import SimpleNamespace

import pytest

from scsl_cli.common import memory
from scsl_cli.common.errors import InputError


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory.psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=10**8))
    memory._cgroup_limits.cache_clear()
    yield tmp_path
    memory._cgroup_limits.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "400000000"}),
        ("0::/", {"memory.max": "400000000"}),
        ("5:cpu:/\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "400000000"}),
    ],
)
def test_the_limit_of_a_control_group_or_of_one_above_it_holds_less_what_is_in_use(
    cgroups, membership, files
):
    for name, text in (files | {"cgroup": membership}).items():
        (cgroups / name).parent.mkdir(parents=True, exist_ok=True)
        (cgroups / name).write_text(text + "\n")
    memory.require_memory("the fit", 299_000_000, "Use less.")
    with pytest.raises(InputError, match=r"the fit needs about 0\.4 GB .* is 0\.3 GB\. Use less"):
        memory.require_memory("the fit", 400_000_000, "Use less.")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_ulimit_holds_less_what_is_in_use():
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9));"
        "from scsl_cli.common.memory import memory_limit; print(memory_limit())"
    )
    assert 5e8 < int(subprocess.check_output([sys.executable, "-c", program])) < 1e9
