"""Commands print what release be061a0 printed, once they are given its defaults."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from scsl_cli.config.loading import ConfigFile, Override
from tests.released.user_program import assert_holds
from tests.support.projects import old_defaults

RELEASE = Path(__file__).parent / "be061a0"
GOLDEN = json.loads((RELEASE / "golden.json").read_text("utf-8"))
# Their published figures now have no difference, or they only repeat another format's figures.
CHANGED = re.compile("relevance=exact|markdown|html")
DECIMAL = re.compile(r"\d+\.\d+(?:e-\d+)?")


def figure_lines(text):
    """The lines that hold figures, less a deviation of 0 and a sweep's best on the test split."""
    lines = [line for line in text.splitlines() if re.search(r"\d\.\d{4}", line)]
    return "\n".join(" ".join(re.sub(r" ± 0\.0000|best$", "", line).split()) for line in lines)


def assert_same_text(found, golden):
    """Another processor may round the last digit otherwise."""
    assert DECIMAL.sub("#", found) == DECIMAL.sub("#", golden)
    numbers, expected = (list(map(float, DECIMAL.findall(text))) for text in (found, golden))
    assert numbers == pytest.approx(expected, abs=1.1e-4)


def restored(line):
    """Give the command's configs the settings that the changelog names, and return its options."""
    names = re.findall(r"-c (\w+)", line)
    for name in set(names) - {"demo"}:
        keys = yaml.safe_load((RELEASE / f"{name}.yaml").read_text())
        settings = old_defaults(keys["methods"])[1::2] + ["published.relevance=any"] * (
            "published" in keys
        )
        keys = ConfigFile.read(str(RELEASE / f"{name}.yaml")).with_overrides(
            list(map(Override.from_text, settings))
        )
        Path(f"{name}.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
    return old_defaults(ConfigFile.read("demo").keys["methods"]) if names == ["demo"] else []


@pytest.mark.parametrize("config", ["demo", "paper", "codes", "study"])
def test_the_golden_output(scsl, folder, config):
    shutil.copytree(
        RELEASE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs", "data")
    )
    for line, lines in GOLDEN.items():
        if line.split("-c ")[1].split()[0] != config or CHANGED.search(line):
            continue
        found, golden = scsl(line, "--allow-code", restored(line)).out, "\n".join([*lines, ""])
        if line.endswith("json"):
            found, golden = json.loads(found), json.loads(golden)
            assert_holds(found, golden)
            for row, expected in zip(found["results"], golden["results"], strict=True):
                assert row.keys() == expected.keys() and row["notes"] == expected["notes"]
                if config != "codes":  # where the seeds' variance is now that of the pair
                    assert_holds(row["p_values"], expected["p_values"])
        elif config in ("demo", "study"):
            assert_same_text(found, golden)
        else:
            assert_same_text(figure_lines(found), figure_lines(golden))
