import numpy as np
import pytest

from scsl_cli.config.presentation import FigureSettings
from scsl_cli.report.figures.canvas import COLUMN_INCHES, OURS, PAGE_INCHES, Canvas
from scsl_cli.report.figures.chart import Chart, Panel, Series, draw_chart
from scsl_cli.report.figures.plots import draw_times
from scsl_cli.report.figures.sweep import sweep_illustration
from scsl_cli.report.naming import Names
from scsl_cli.report.text import with_math
from scsl_cli.results.schema import SweepSummary
from tests.support.results import both_ways, row, run


def canvas(**look):
    return Canvas(FigureSettings(**look))


def test_twenty_rows_differ_in_colour_and_in_grey_and_ours_stands_out():
    styles = list(map(canvas(ours="T").style, "abcdefghijklmnopqrsut"))
    assert len({(style["color"], style["linestyle"]) for style in styles}) == 21
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == 21
    assert ["linewidth" in style for style in styles] == [False] * 20 + [True]


def test_a_chart_has_its_width_its_bars_truetype_and_no_title():
    names = ["$1 and $2", with_math("b", r"$\alpha$"), with_math("c", r"$\unknown$")]
    series = [Series(str(name), name, [1, 2], [0.3, 0.4], [0.1, 0.1]) for name in names]
    chart = Chart(
        "c", "caption", [Panel("left", "x", "y", series), Panel("right", "x", "y", series)]
    )
    with (narrow := canvas()).in_use():
        figure = draw_chart(narrow, chart)
        pdf = narrow.files(figure)["pdf"]
    left, right = (axes.get_position() for axes in figure.axes)
    assert figure.get_figwidth() == COLUMN_INCHES and left.x1 < right.x0 and left.y0 == right.y0
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and not figure.get_suptitle()
    assert [text.get_parse_math() for text in figure.legends[0].texts] == [False, True, False]
    assert np.allclose(figure.axes[0].collections[0].get_segments()[0], [[1, 0.2], [1, 0.4]])
    assert canvas(width="page").panels(2)[0].get_figwidth() == PAGE_INCHES


def test_a_row_that_trains_nothing_has_no_training_time():
    figure = draw_times(canvas(), [("a", "a", {"rank": 1}), ("b", "b", {"fit": 2, "rank": 3})])
    assert [line.get_xydata().tolist() for line in figure.axes[0].lines] == [[[2, 1]]]


def pdf_with_legend(text, **settings):
    chart = Chart("c", "caption", [Panel("", "x", "y", [Series("a", text, [1, 2], [3, 4])])])
    with (used := canvas(**settings)).in_use():
        return used.files(draw_chart(used, chart))["pdf"]


def test_a_letter_that_the_font_lacks_comes_from_the_fallback(caplog):
    pdf = pdf_with_legend("aԱ")
    assert b"STIXGeneral" in pdf and b"DejaVuSans" in pdf and not caplog.text


def test_a_letter_that_no_font_has_brings_one_note_that_names_the_key(caplog):
    pdf_with_legend("aԱ猫")
    (message,) = caplog.messages
    assert "boxes for 猫," in message and "figures.font" in message


def test_an_unknown_font_is_refused():
    with pytest.raises(ValueError, match=r"figures.font: .* Did you mean DejaVu Serif\?"):
        pdf_with_legend("a", font="DejaVu Serf")


def test_the_variants_of_ours_share_its_colour_and_differ_in_their_markers():
    one, two, other = map(canvas(ours="a").style, ["a@x=1", "a@x=2", "ab@x=1"])
    assert one["color"] == two["color"] == OURS["color"] != other["color"]
    assert one["marker"] != two["marker"]


def swept(values, points, best):
    rows = [
        row(
            "a",
            0.5,
            variant={"bits": bits},
            point=point,
            metrics={"mean-rank": both_ways(rank + bits)},
        )
        for bits in (8, 16)
        for point, rank in points
    ]
    summary = SweepSummary(
        values=values, on="test", metric="mean-rank", best={r.label: best for r in rows}
    )
    results = run(rows, sweep=summary)
    return sweep_illustration(canvas(), results, Names([results], {})).figure


def test_a_sweep_rings_each_variants_lowest_rank():
    figure = swept({"x": [1, 2, 3]}, [({"x": 1}, 5), ({"x": 2}, 1), ({"x": 3}, 9)], {"x": 2})
    rings = [line for line in figure.axes[0].lines if line.get_fillstyle() == "none"]
    assert [ring.get_xydata().tolist() for ring in rings] == [[[1, 9]], [[1, 17]]]


def test_a_heat_map_has_each_value_in_its_own_cell():
    points = [({"x": x, "y": y}, 10 * x + y) for x in (1, 2) for y in (5, 3, 4)]
    axes = swept({"x": [1, 2], "y": [5, 3, 4]}, points, {"x": 1, "y": 3}).axes[0]
    assert {text.get_position(): text.get_text() for text in axes.texts}[2, 1] == "32.0"
    assert axes.patches[0].get_xy() == (0.5, -0.5)
