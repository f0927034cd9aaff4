import re
from pathlib import Path

from scsl_cli.report.style import method_style
from tests.support.photos import write_photos

FIGURES = """precision-recall precision-scope precision-scope-within per-label examples
sweep-scsl-alpha-test objective-scsl objective-scsm label-correlation times"""


def test_the_report_computes_what_is_missing_and_needs_no_other_file(scsl, mean_colours):
    write_photos()
    scsl("report -c run.yaml -m scsl -m scsm --set evaluation.metrics=per-label")
    folder = Path("runs/run/report")
    for kind in ("pdf", "png"):
        assert {path.stem for path in folder.glob(f"*.{kind}")} == set(FIGURES.split())
    page = (folder / "index.html").read_text("utf-8")
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * len(FIGURES.split())
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in page and "<b>" not in page


def test_eleven_methods_differ_in_both_colour_and_marker():
    names = list("abcdefghijk")
    for key in ("color", "marker"):
        assert len({method_style(name, names)[key] for name in names}) == 11
