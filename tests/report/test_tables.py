import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from scsl_cli.common.feedback import Note
from scsl_cli.report.tables.pivot import mean_ranks
from scsl_cli.report.tables.table import Heading, Number
from scsl_cli.results.schema import Row, SweepSummary
from tests.support.results import both_ways, row, run, shown


def cells(table):
    """By the block's heading, the line's name and the column's headers."""
    found, block = {}, ""
    for line in table.body():
        if isinstance(line, Heading):
            block = block if line.minor else str(line.text)
            continue
        for column, cell in zip(table.columns, line, strict=True):
            header = " ".join(map(str, [*column.over, column.header]))
            found[block, str(line[0]).strip(), header] = cell
    return found


def where(table, trait):
    return {key for key, cell in cells(table).items() if getattr(cell, trait, False)}


def records(results):
    return list(csv.DictReader(io.StringIO(results.table("csv"))))


def codes(name, bits, value, **fields):
    return row(name, value, variant={"bits": bits}, **fields)


@given(st.data())
def test_every_figure_stands_under_its_own_dataset_length_and_direction(data):
    keys = [(d, n, b, s) for d in "xy" for n in "abc" for b in (32, 8) for s in (0.0, 0.5)]
    present = data.draw(st.permutations(keys))[: data.draw(st.integers(21, 24))]
    values = {key: keys.index(key) / 100 for key in present}
    runs = [
        run(
            [
                row(n, v, v + 0.5, variant={"bits": b, "label_noise": s})
                for (d, n, b, s), v in values.items()
                if d == name
            ],
            name,
        )
        for name in "xy"
    ]
    found = cells(shown(*runs, across="bits").tables()[0])
    for dataset, name, bits, noise in keys:
        cell = found[f"text->image, label_noise = {noise:g}", name, f"{dataset} {bits} bits"]
        if (dataset, name, bits, noise) not in values:
            assert cell == "–"
            continue
        rivals = [v for (d, _, b, s), v in values.items() if (d, b, s) == (dataset, bits, noise)]
        value = values[dataset, name, bits, noise]
        assert cell.value == value + 0.5
        assert cell.bold == (len(rivals) > 1 and value == max(rivals))


@given(st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=2), st.booleans())
def test_mean_ranks_equal_scipys(values, lower_is_better):
    signed = np.array(values) * (1 if lower_is_better else -1)
    assert mean_ranks(values, lower_is_better) == pytest.approx(
        rankdata(signed, axis=0).mean(axis=1)
    )


def test_mean_ranks_leave_out_a_row_that_lacks_a_dataset():
    failed = Row(name="c", method="c", status="failed", error="no memory")
    first = run([row("a", 0.5), row("b", 0.4), row("c", 0.9)], "x")
    results = shown(first, run([row("a", 0.3), row("b", 0.3), failed], "y", generated=True))
    found = cells(results.tables()[0])
    assert [str(found["", name, "mean rank"]) for name in "abc"] == ["1.25", "1.75", "–"]
    assert found["", "c", "y average"] == "failed"
    assert "c failed: no memory" in str(results) and "x and y (generated data)" in str(results)


def test_the_table_of_lengths_says_modes_caps_and_published_figures():
    rows = [
        codes("a", 8, 0.2, database="view", params={"bits": 8}),
        codes("a", 16, 0.3, database="view", params={"bits": 9}),
        codes("b", 8, 0.5, database="learnt"),
        codes("b", 16, 0.6, database="learnt", published={"image->text": 0.61}),
    ]
    results = shown(run(rows, gallery="train", published_source="a paper"))
    found, text = cells(results.tables()[0]), str(results)
    assert found["image->text", "b", "database"] == "learnt"
    assert found["image->text", "(published)", "16 bits"].value == 0.61
    assert {key[1:] for key in where(results.tables()[0], "marks")} == {("a", "16 bits")}
    assert "* a capped at 9 bits" in text and "query the training items" in text
    assert "database" in str(shown(run(rows), columns="average")).splitlines()[2]
    first = records(results)[0]
    assert [first[key] for key in ("method", "row", "bits", "gallery")] == [
        "a@bits=8",
        "a",
        "8",
        "train",
    ]


def test_one_rows_variants_go_across_alone_and_down_among_others():
    own = [row("a", value, variant={"alpha": alpha}) for alpha, value in [(0, 0.4), (1, 0.5)]]
    assert ("average", "a", "alpha 1") in where(shown(run(own)).tables()[0], "bold")
    among_others = shown(run([*own, row("b", 0.45)]), columns="average", underline=True).tables()[0]
    assert where(among_others, "bold") == {("", "a@alpha=1", "average")}
    assert where(among_others, "underlined") == {("", "b", "average")}


def test_pairs_share_one_table_in_percent_where_a_low_rank_is_best():
    def pairs(name, hit, rank):
        total = {"image->text": 100.0, "text->image": 50.0, "average": 150.0}
        return row(
            name,
            0.9,
            metrics={"hit@1": both_ways(hit), "median-rank": both_ways(rank), "rsum": total},
        )

    metrics = ["hit@1", "median-rank", "rsum"]
    (table,) = shown(
        run([pairs("a", 0.295, 7), pairs("b", 0.2, 4)], relevance="pair", metrics=metrics)
    ).tables()
    assert list(map(str, table.rows[0])) == ["a", "29.5", "7", "29.5", "7", "150.0"]
    assert [cell.bold for cell in table.rows[1][1:5]] == [False, True, False, True]
    assert "MAP" not in str(table.title)


def test_a_metric_that_needs_codes_leaves_out_the_rows_without():
    curve = {direction: [[0, 0.7], [0.5, 0.7], [1, 0.2]] for direction in both_ways(0)}
    metrics = {"radius-precision@2": both_ways(0.25), "radius-curve": curve}
    results = shown(run([row("real", 0.5), row("codes", 0.4, metrics=metrics)]))
    _, within, by_radius = results.tables()
    assert [str(line[0]) for line in within.rows] == ["codes"]
    assert list(map(str, by_radius.rows[0][2:])) == ["", "", "0.5000", "0.7000", "1.0000", "0.2000"]
    assert sum(record["metric"] == "radius-curve" for record in records(results)) == 9
    together = shown(results.runs[0], metrics="map, radius-precision@2").tables()[0]
    assert cells(together)["", "real", "average Precision within radius 2"] == "–"


def test_settings_change_the_look_and_never_the_csv():
    rows = [row("a", 0.12345, title="A", std=both_ways(0.002)), row("b", 0.5), row("c", 0.3)]
    results = run(rows, generated=True, training={"label_noise": 0.2})
    styled = shown(
        results,
        percent=True,
        digits=1,
        caption="50% of it",
        label="tab:x",
        columns="text->image",
        groups={"Best": ["c", "b"]},
        names={"b": {"math": r"B_1 ($\alpha \geq 0$)"}, "c": "$C$"},
    )
    latex = styled.table("latex")
    assert r"\caption{50\% of it (generated data)}" in latex and r"\label{tab:x}" in latex
    assert r"B\_1 ($\alpha \geq 0$) & \textbf{50.0}" in latex and r"\$C\$ & 30.0" in latex
    assert "B_1 (α ≥ 0)" in styled._repr_html_()
    assert [str(line[0]) for line in styled.tables()[0].rows] == ["c", "b", "a", "chance"]
    assert "12.3 ± 0.2" in str(styled) and "20% of the training rows have wrong" in str(styled)
    assert styled.table("csv") == shown(results).table("csv")


def test_tuned_values_of_every_repeat_have_a_table_of_their_own():
    chosen = [{"ridge": 1, "dim": 5}, {"ridge": 10, "dim": 5}]
    notes = [Note("tuned to the edge of the grid: ridge 10", "grid"), "dim 9 is capped at 5"]
    results = shown(run([row("a", 0.5, tuned=chosen[0], tuned_runs=chosen, notes=notes)]))
    main, tuned = results.tables()
    assert list(map(str, tuned.rows[0])) == ["a", "ridge 1 / 10, dim 5"]
    assert f"a: {notes[0]}." in map(str, tuned.notes) and f"a: {notes[1]}." in map(str, main.notes)
    assert [record["method"] for record in records(results)] == ["a", "chance"]


def test_a_dagger_follows_the_p_value_and_names_the_test():
    p_values = {"map": {"image->text": 0.049, "text->image": 0.051}}
    results = shown(run([row("a", 0.5), row("b", 0.4, p_values=p_values)], significance="my test"))
    assert where(results.tables()[0], "marks") == {("", "b", "image->text")}
    assert "(my test)" in str(results)
    assert "No difference" in str(shown(results.runs[0], columns="text->image"))


@pytest.mark.parametrize(
    ("form", "file", "tag"),
    [
        ("table", "<a>&.h5", "$v_2"),
        ("markdown", r"\<a>\&.h5", r"\$v\_2"),
        ("html", "&lt;a&gt;&amp;.h5", "<span>$</span>v_2"),
        ("latex", r"$<$a$>$\&.h5", r"\$v\_2"),
    ],
)
def test_the_notes_name_the_users_file_and_each_reused_row(form, file, tag):
    rows = [codes(name, 8, 0.5, reuse=reuse) for name, reuse in [("a", None), ("mine", "$v_2")]]
    results = run([*rows, codes("mine", 16, 0.6, reuse="$v_2")])
    results.dataset.file = "<a>&.h5"
    text = shown(results).table(form)
    assert f"The features are read from {file}." in text
    assert f"mine: its fits are reused under the tag {tag}, whatever its code now is." in text
    assert text.count("reused") == 1


def test_every_table_names_the_file_and_the_tag_and_the_csv_neither():
    curves = {"pr-curve": {"average": [0.9, 0.1]}, "radius-curve": {"average": [[1, 0.2]]}}
    chance = {"map": both_ways(0.1), "pr-curve": curves["pr-curve"]}
    results = run([row("a", 0.5, metrics=curves, tuned={"dim": 2})], chance_metrics=chance)
    plain = shown(results).table("csv")
    results.dataset.file, results.results[0].reuse = "own.h5", "v2"
    notes = [" ".join(map(str, table.notes)) for table in shown(results).tables()]
    assert ["own.h5" in text and "tag v2" in text for text in notes] == [True] * 4
    assert shown(results).table("csv") == plain


@pytest.mark.parametrize(
    ("tuning", "text"),
    [
        ("5-fold cross-validation", "5 cross-validation folds"),
        ("a held-out 20% of the training items", "a held-out 20% of the training items"),
    ],
)
def test_a_sweep_says_whether_it_was_scored_on_folds_or_a_held_out_share(tuning, text):
    sweep = SweepSummary(values={"x": [1]}, on="folds", metric="map", best={"a": {"x": 1}})
    results = shown(run([row("a", 0.5, point={"x": 1})], sweep=sweep, tuning=tuning))
    assert records(results)[0]["scored on"] == text and f"Scored on {text}" in str(results)


def test_a_dataset_whose_views_have_other_names_keeps_its_columns():
    other = {"sound->text": 0.7, "average": 0.7}
    second = run([Row(name="a", method="a", map=other)], "y", chance_metrics={"map": other})
    table = shown(run([row("a", 0.5)], "x"), second, columns="image->text").tables()[0]
    assert [cell.value for cell in table.rows[0] if isinstance(cell, Number)] == [0.5, 0.7, 0.7]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"columns": "image->txt"}, "Did you mean image->text"),
        ({"columns": "avrage"}, "Did you mean average"),
        ({"metrics": "map@5"}, "Add it to evaluation.metrics"),
        ({"metrics": "pr-curve"}, "not one number"),
        ({"names": {"a": {"math": r"\alpha"}}}, "between two"),
        ({"label": "a}b"}, "pattern"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        shown(run([row("a", 0.5)]), **settings).table()


def test_printing_tables_imports_nothing_heavy():
    program = "import sys, scsl_cli.report.tables.run_results; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "rich" in loaded.split()
    assert not {"matplotlib", "jinja2"} & set(loaded.split())


def test_a_table_for_the_terminal_runs_no_code_for_other_formats():
    results, files = shown(run([row("a", 0.5, std=both_ways(0.1))])), set()
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename).name))
    try:
        results.table()
    finally:
        sys.setprofile(None)
    assert "pivot.py" in files and not files & {"csv_rows.py", "escapes.py", "latex.py"}


def test_rows_compete_only_under_one_database_mode():
    modes = {"a": None, "b": "view", "c": "learnt", "d": "learnt", "e": "fused"}
    rows = [row(name, 0.2 + i / 10, database=mode) for i, (name, mode) in enumerate(modes.items())]
    table = shown(run(rows, "x"), run(rows, "y"), columns="average,rank", underline=True).tables()[
        0
    ]
    assert {key[1] for key in where(table, "bold")} == {"b", "d"}
    assert {key[1] for key in where(table, "underlined")} == {"a", "c"}
    ranks = [str(cells(table)["", name, "mean rank"]) for name in modes]
    assert ranks == ["2.00", "1.00", "2.00", "1.00", "–"]


def test_a_quoted_row_stands_under_its_own_length():
    rows = [codes(name, bits, 0.3) for name in "ab" for bits in (8, 16)]
    table = shown(run(rows, quoted={"c@bits=16": both_ways(0.9)})).tables()[0]
    assert cells(table)["average", "c (quoted)", "16 bits"] == Number(0.9)


def test_only_a_row_that_varies_shows_a_deviation():
    rows = [row("a", 0.5, std=both_ways(1e-16)), row("b", 0.4, std=both_ways(0.0001))]
    assert {key[1] for key in where(shown(run(rows)).tables()[0], "spread")} == {"b"}
