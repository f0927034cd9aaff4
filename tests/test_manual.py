"""The manual says what the code does."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import yaml

from scripts import write_reference
from scsl_cli.common.settings import Settings
from scsl_cli.config.loading import ConfigFile
from scsl_cli.config.presentation import DisplayName
from scsl_cli.datasets.collection import Source
from scsl_cli.datasets.encoders.base import Encoder
from scsl_cli.datasets.sources.files import ImageFeatures
from scsl_cli.datasets.sources.plain import PlainSource
from scsl_cli.methods.registry import METHOD_NAMES
from tests.support.projects import PROJECT

DOCS = PROJECT / "docs"
PAGES = sorted([*DOCS.rglob("*.md"), *PROJECT.glob("*.md")])
SCORE = re.compile(r"\d\.\d{4}")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def assert_shows(shown, outcome):
    """`...` stands for any lines, and notes may be left out. A last digit may be rounded apart."""
    lines = shown.splitlines(keepends=True)
    notes = [line for line in lines if line.startswith("note: ")]
    assert all(line in outcome.err for line in notes)
    table = "".join(line for line in lines if line not in notes)
    pattern = "(?s:.*?)".join(
        f"({SCORE.pattern})".join(map(re.escape, SCORE.split(part)))
        for part in table.split("...\n")
    )
    found = re.fullmatch(pattern, outcome.out)
    assert found, outcome.out
    expected = list(map(float, SCORE.findall(table)))
    assert list(map(float, found.groups())) == pytest.approx(expected, abs=1.1e-4)


def test_the_tutorial_prints_what_it_shows(scsl):
    commands = 0
    for language, text in blocks(DOCS / "start/tutorial.md"):
        if language in ("python", "yaml"):
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
        for step in text.split("$ ")[1:] if language == "console" else ():
            command, _, shown = step.partition("\n")
            program, *words = shlex.split(command)
            if program == "python":
                runpy.run_path(*words)
            else:
                assert_shows(shown, scsl(words))
                commands += 1
    assert commands == 6


def test_the_generated_pages_are_current():
    for path, text in write_reference.pages().items():
        assert path.read_text("utf-8") == text, "run: python scripts/write_reference.py"


def test_every_method_has_a_section():
    page = (DOCS / "reference/methods.md").read_text("utf-8")
    assert sorted(re.findall(r"^### (.+)", page, re.MULTILINE)) == sorted(METHOD_NAMES)


def descendants(base):
    children = [child for child in base.__subclasses__() if child.__module__.startswith("scsl_cli")]
    return {found for child in children for found in (child, *descendants(child))}


def test_every_key_and_each_of_its_choices_is_in_the_reference():
    lines = (DOCS / "reference/config.md").read_text("utf-8").splitlines()
    not_typed = {Source, PlainSource, Encoder, *descendants(Encoder), DisplayName, ImageFeatures}
    for block in descendants(Settings) - not_typed:
        for key, field in block.model_fields.items():
            entries = [line for line in lines if line.startswith(f"| `{key}` |")]
            words = list(map(str, write_reference.choices_in(field.annotation)))
            assert any(all(word in line for word in words) for line in entries), (block, key)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_configs_are_valid_and_its_links_lead_somewhere(page, folder):
    for text in (text for language, text in blocks(page) if language == "yaml"):
        config = ConfigFile.read({"dataset": {}} | yaml.safe_load(text))
        config.validate(config.with_overrides())
    for target in re.findall(r"\]\((?!http)([^) ]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, target
