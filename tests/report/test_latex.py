import re
import subprocess
from pathlib import Path

import pytest

from scsl_cli.report.escapes import math_as_text
from scsl_cli.report.text import latex
from tests.support.latex import needs_ieeetran
from tests.support.results import both_ways, row, run, shown


def typeset(body):
    start = r"\documentclass[conference]{IEEEtran}\usepackage{booktabs}\begin{document}x"
    Path("t.tex").write_text(f"{start}\n{body}\\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True)
    log = Path("t.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    return log


def lengths(name, methods):
    fields = {"std": both_ways(0.01), "database": "learnt", "published": both_ways(0.5)}
    rows = [
        row(f"WWW-MMM-{method}", method / 100, variant={"bits": bits}, **fields)
        for method in range(methods)
        for bits in (16, 32, 64, 128)
    ]
    return run(rows, name, published_source="a paper")


@needs_ieeetran
def test_wide_and_long_tables_fit_the_page_and_lose_no_figure(folder):
    runs = [lengths(f"dataset {number}", 20) for number in range(4)]
    plain = run([row(f"method {number}", 0.5, std=both_ways(0.1)) for number in range(120)])
    bodies = [
        shown(*runs).table("latex"),
        shown(*runs[:3], std=False, columns="image->text").table("latex"),
        shown(lengths("one", 3), width="column").table("latex"),
        shown(plain).table("latex"),
    ]
    assert bodies[0].count("0.1900") == 4 * 4 * 3 and bodies[0].count(r"\label") == 1
    assert bodies[1].count(r"\begin{tabular}") == 1 and "table*" in bodies[1]
    assert "table*" not in bodies[2] + bodies[3]
    assert not re.findall(r"Overfull.*|Float too large.*", typeset("\\clearpage\n".join(bodies)))


@needs_ieeetran
def test_text_that_brings_no_note_is_typeset(folder, caplog):
    quiet = []
    for character in map(chr, range(0x2C00)):
        caplog.clear()
        text = latex(character)
        if not caplog.text:
            quiet.append(text)
    assert {r"$\alpha$", r"$\geq$", "é"} <= set(quiet)
    assert "Missing character" not in typeset("\n".join(quiet))


@needs_ieeetran
def test_usual_signs_and_greek_words_need_no_package(folder):
    signs = "∓·÷≡∼∝≪≫↔⇒∈∉⊂⊆∪∩∅∑∏∂∇√⊕⊗⊙⊤⊥∘⋆‖‡ᵀµϵϑϕ"
    assert "Missing character" not in typeset(latex(f"{signs} Άλφα λόγος"))


@needs_ieeetran
def test_a_long_path_is_broken_over_lines_and_keeps_its_hyphens(folder):
    results = run([row("a", 0.5)])
    results.dataset.file = "/data" + "/shared_features" * 12 + "/a--b 50%.h5"
    body = shown(results).table("latex")
    assert "--" not in body and "Overfull" not in typeset(body)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"\alpha \ne 0", "α ≠ 0"),
        (r"\|\mathbf{W}\|^2 \times \ell_{1}", "‖W‖² × ℓ₁"),
        (r"\Delta \in \mine{x}", "Δ ∈ minex"),
    ],
)
def test_mathematics_loses_no_sign_as_text(source, text):
    assert math_as_text(source) == text


@pytest.mark.parametrize(
    ("text", "remedy"), [("猫", "xelatex"), ("кот", "xelatex"), ("🐈", "xelatex"), ("þ", "fontenc")]
)
def test_other_letters_are_kept_with_a_note(text, remedy, caplog):
    assert latex(text) == text and remedy in caplog.text


def test_a_sign_that_needs_a_package_brings_a_note(caplog):
    assert latex("ℝ") == r"$\mathbb{R}$" and "amssymb" in caplog.text
