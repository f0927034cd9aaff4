"""Whatever --method names is in the table, or is refused."""

import pytest

from scsl_cli.common.errors import InputError
from scsl_cli.config.choosing import with_methods
from scsl_cli.config.rows import MethodRow
from scsl_cli.config.schema import Config
from scsl_cli.experiments.trials import variants_of

ROWS = {"cca": {"dim": {"each": [2, 3]}}, "scsl": {"if_labelled": True}}
CONFIG = Config.model_validate({"name": "run", "dataset": {}, "methods": ROWS})


@pytest.mark.parametrize(
    ("labels", "name", "key", "values"),
    [
        ("cca cca@dim=9", "cca", "dim", {2, 3, 9}),
        ("cca@dim=9 all", "cca", "dim", {2, 3, 9}),
        ("all cca@dim=9", "cca", "dim", {2, 3, 9}),
        ("cmfh@bits=8 all", "cmfh", "bits", {8}),
        ("all cmfh@bits=8", "cmfh", "bits", {8}),
    ],
)
def test_a_variant_is_kept_beside_its_row_or_all(labels, name, key, values):
    config = with_methods(CONFIG, labels.split())
    assert {variant[key] for variant in variants_of(config, config.methods[name])} == values


@pytest.mark.parametrize("labels", ["all pls scsl", "scsl pls all"])
def test_a_row_that_is_named_beside_all_is_never_left_out(labels):
    rows = with_methods(CONFIG, labels.split()).methods
    assert [rows[name].may_be_left_out(False) for name in ("pls", "scsl", "gmlda")] == [0, 0, 1]


def test_a_row_for_labelled_data_is_left_out_of_no_such_data():
    row = MethodRow.parse("scsl", CONFIG.methods["scsl"].as_written())
    assert row.may_be_left_out(has_labels=False) and not row.may_be_left_out(has_labels=True)


@pytest.mark.parametrize("labels", ["pls pls@dim=2", "cmfh@bits=8 cmfh@seed=1", "pls@dim=2,dim=3"])
def test_selections_that_one_row_cannot_hold_are_refused(labels):
    with pytest.raises(InputError, match=r"other keys after @|one key twice"):
        with_methods(CONFIG, labels.split())


def test_folds_are_refused_beside_holdout(scsl):
    message = scsl.error("train --set tuning.folds=3 --set tuning.holdout=0.2")
    assert "tuning.folds has no effect" in message
