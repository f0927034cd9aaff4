"""Commands print what release be061a0 printed, but for times."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.released.user_program import assert_holds

RELEASE = Path(__file__).parent / "be061a0"
GOLDEN = json.loads((RELEASE / "golden.json").read_text("utf-8"))
DECIMAL = re.compile(r"\d+\.\d+(?:e-\d+)?")


def assert_same_text(found, golden):
    """Another processor may round the last digit otherwise."""
    assert DECIMAL.sub("#", found) == DECIMAL.sub("#", golden)
    numbers, expected = (list(map(float, DECIMAL.findall(text))) for text in (found, golden))
    assert numbers == pytest.approx(expected, abs=1.1e-4)


@pytest.mark.parametrize("config", ["demo", "paper", "codes", "study"])
def test_the_golden_output(scsl, folder, config):
    shutil.copytree(
        RELEASE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs", "data")
    )
    for line, lines in GOLDEN.items():
        if line.split("-c ")[1].split()[0] != config:
            continue
        found, golden = scsl(line, "--allow-code").out, "\n".join([*lines, ""])
        if line.endswith("json"):
            found, golden = json.loads(found), json.loads(golden)
            assert_holds(found, golden)
            assert found["notes"] == golden["notes"]
            for row, expected in zip(found["results"], golden["results"], strict=True):
                assert row.keys() == expected.keys() and row["notes"] == expected["notes"]
                assert_holds(row["p_values"], expected["p_values"])
        else:
            assert_same_text(found, golden)
