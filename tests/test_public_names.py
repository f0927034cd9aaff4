"""Each public name is documented, and an editor can see it."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import scsl_cli
from scsl_cli.methods.registry import METHOD_NAMES

PACKAGE = Path(scsl_cli.__file__).parent


def test_editors_see_every_export():
    source = (PACKAGE / "__init__.py").read_text("utf-8")
    assert set(re.findall(r"(\w+) as \1\b", source)) == set(scsl_cli.__all__)
    assert (PACKAGE / "py.typed").exists()


@pytest.mark.parametrize("name", scsl_cli.__all__)
def test_its_docstring_has_an_example_that_runs(name, folder):
    public = getattr(scsl_cli, name)
    if ".deep." in public.__module__:
        pytest.importorskip("torch", reason="needs the [deep] extra")
    text, scope = inspect.cleandoc(public.__doc__), vars(inspect.getmodule(public)).copy()
    example = doctest.DocTestParser().get_doctest(text, scope, name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


def test_the_runner_and_the_report_name_a_method_only_as_a_default():
    classes = [location.partition(":")[2] for location in METHOD_NAMES.values()]
    quoted = "|".join(map(re.escape, METHOD_NAMES))
    pattern = rf"""["']({quoted})["'](?!: __version__)|import .*\b({"|".join(classes)})\b"""
    for layer in ("experiments", "report"):
        for path in (PACKAGE / layer).rglob("*.py"):
            lines = [line for line in path.read_text("utf-8").splitlines() if "DEFAULT" not in line]
            assert not [line for line in lines if re.search(pattern, line)], path
