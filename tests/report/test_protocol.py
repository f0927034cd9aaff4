"""The protocol's paragraph describes the run: each key that moves a figure, and nothing untrue."""

from functools import partial
from pathlib import Path

import pytest

from scsl_cli import PPR
from scsl_cli.report.naming import Names
from scsl_cli.report.protocol import protocol_paragraph
from scsl_cli.report.protocol_rows import Described
from scsl_cli.report.run_setup import RowSetup, RunSetup
from scsl_cli.report.text import printed
from tests.support.projects import write_config, write_project
from tests.support.results import row, run, shown


@pytest.fixture
def protocol(scsl):
    """Gives the paragraph of run.yaml's report, on one line."""

    def of_report(options=""):
        scsl("report -c run.yaml --set figures.draw=[]", options)
        return " ".join(Path("runs/run/report/protocol.tex").read_text("utf-8").split())

    return of_report


def described(*runs_and_setups):
    runs = [results for results, _ in runs_and_setups]
    each = [Described(results, setup, Names(runs, {})) for results, setup in runs_and_setups]
    return printed(protocol_paragraph(each, shown(*runs).tables()[0]))


def test_each_rows_preprocessing_and_its_tuned_and_fixed_parameters_are_stated(protocol):
    rows = {
        "cca": {"dim": 40, "ridge": {"grid": [1]}, "preprocess": {"text": [{"pca": 0.9}]}},
        "scsl": {"alpha": 0.5, "dim": 2, "ridge": {"grid": [1, 10]}, "tune": {"holdout": 0.2}},
        "old": {"method": "scsl", "solver": "paper", "alpha": {"each": [0, 1]}},
    }
    write_project(methods=rows, preprocess={"image": ["l2", {"pca": 4}]})
    text = protocol()
    image = "the image features are scaled to unit L2 norm, then reduced by PCA to at most 4"
    for part in [
        f"For CCA, {image} components; the text features are reduced by PCA to the components "
        r"that keep 90\% of the variance.",
        f"For SCSL and old, {image} components; the text features are not preprocessed.",
        r"by a held-out 20\% of the training items, we tune for the best MAP: ridge for SCSL.",
        "For old, alpha is 0 and 1 in turn.",
        "We fix dim = 40 (4 in effect) and ridge = 1 for CCA; alpha = 0.5 and dim = 2 for SCSL;",
        r"old (SCSL~\cite{xu2018towards})",
        r"we use the implementation in the scsl software~\cite{scsl-software}",
        "SCSL is solved in a repaired form",
        "old is run by the published algorithm, as it is printed.",
    ]:
        assert part in text
    assert "cross-validation" not in text and "drawn at random" not in text
    assert protocol("--run latest") == text


def test_the_subset_the_split_the_study_and_the_codes_are_stated(protocol):
    write_project()
    every = {
        "views": {"image": "f.npz:x_train", "text": "f.npz:t_train"},
        "labels": "f.npz:y_train",
    }
    source = {"kind": "arrays", "all": every, "split": {"gallery": "rest", "test": 0.3}}
    rows = {
        "cca": {"binarize": "itq", "bits": 4},
        "seph": {"bits": 8, "sample": 20, "database": "fused"},
    }
    dataset = {"source": source, "subset": "multi-label"}
    write_config(None, dataset=dataset, methods=rows, training={"label_share": 0.9}, seed=7)
    text = protocol()
    for part in [
        "its multi-label items: those with several labels. Its split is drawn at random.",
        r"Only 90\% of the training rows keep their labels. Training items used: 40 for CCA-ITQ;",
        "; 36 for SePH. Parameters are chosen on training items as the study has them.",
        "Test items query the gallery, which holds training items.",
        "The codes of CCA-ITQ are the signs of the embeddings, centred on their training mean and "
        "rotated by ITQ.",
        "Codes have 4 bits for CCA-ITQ; 8 bits for SePH.",
        "In the database of SePH, each item is encoded from all its views.",
        "SePH: it learns from a sample of 20 of the training rows.",
        "with seed 7",
    ]:
        assert part in text
    assert "preprocess" not in text.lower()


def test_rows_from_elsewhere_are_not_called_ours_or_preprocessed(protocol):
    Path("mine.py").write_text("from scsl_cli import SCSL\nclass Mine(SCSL): pass\n")
    views = {"image": "f.npz:t_test", "text": "f.npz:t_test"}
    rows = {"mine": {"method": "mine.py:Mine"}, "given": {"method": "precomputed", "views": views}}
    write_project(methods=rows, preprocess=["l2"])
    text = protocol("--allow-code")
    assert "For mine we use code from outside" in text and "For mine, the image and text" in text
    assert "The embeddings of given are computed elsewhere." in text
    assert "we use the implementation" not in text and "f.npz" not in text


def test_encoders_are_named_without_the_folders_of_a_local_model():
    encoders = {"image": {"model": "/home/me/net"}, "text": {"vocabulary": ["a", "b"]}}
    source = {"kind": "voc2007", "text": {"detector": "maker/finder"}}
    setup = RunSetup({"a": RowSetup()}, source=source, encoders=encoders)
    text = described((run([row("a", 0.5)]), setup))
    assert "Its image features are those of the pretrained model net." in text
    assert "Its text features are counts of 2 words, model-labelled by maker/finder." in text


def test_what_holds_for_one_dataset_of_two_names_it():
    rows = [row("ppr", 0.5, params={"dim": 2}), row("dcca", 0.4)]
    ppr = partial(RowSetup, nature=PPR.nature)
    plain = RunSetup({"ppr": ppr(), "dcca": RowSetup(fixed=None)})
    early = RunSetup({"ppr": ppr(fixed={"dim": 2}), "dcca": RowSetup(stops_early=True)})
    text = described((run(rows, "x"), plain), (run(rows, "y"), early))
    assert "We fix dim = 2 for ppr (y)." in text and "of dcca are not stated here (x)." in text
    assert "For dcca, held-out training items choose the number of epochs (y)." in text
    assert text.count("ppr is the scsl software's own method") == 1
