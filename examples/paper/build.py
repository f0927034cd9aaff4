"""Build paper.pdf: run the configs, write their reports, and typeset paper.tex.

It needs pdflatex, bibtex, booktabs and IEEEtran. docs/how-to/paper.md describes it.
"""

import argparse
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from scsl_cli.cli.app import main as scsl

HERE = Path(__file__).resolve().parent
REPORTS = [["first", "second", "third"], ["hashing"], ["ablation"], ["noise"]]
LATEX = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
FAULT = re.compile(r"^(?:Overfull|LaTeX Warning: (?:Reference|Citation|Float too large)).*", re.M)


def write_report(configs: list[Path]) -> None:
    """Run `scsl report` on the configs together, and stop if it fails."""
    try:
        scsl(["report", *(f"--config={config}" for config in configs)])
    except SystemExit as stop:
        if stop.code:
            raise


def join_references() -> None:
    """Write one references.bib of the reports' entries, each once, as BibTeX requires."""
    texts = [
        Path("runs", "+".join(names), "report/references.bib").read_text("utf-8")
        for names in REPORTS
    ]
    entries = dict.fromkeys(entry.strip() for text in texts for entry in text.split("\n\n"))
    Path("references.bib").write_text("\n\n".join(entries) + "\n", "utf-8")


def typeset() -> None:
    """Typeset paper.tex, and stop on an error, an overfull box or an undefined reference."""
    shutil.copy(HERE / "paper.tex", "paper.tex")
    for command in (LATEX, ["bibtex", "paper"], LATEX, LATEX):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            sys.exit(done.stdout)
    if faults := FAULT.findall(Path("paper.log").read_text(errors="replace")):
        sys.exit("\n".join(faults))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--configs",
        type=Path,
        default=HERE / "configs",
        help="a folder with configs of the same names",
    )
    parser.add_argument("--output", type=Path, default=Path("build/paper"), help="where to work")
    options = parser.parse_args()
    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        sys.exit("error: pdflatex and bibtex are needed. Install TeX Live.")
    configs = options.configs.resolve()
    options.output.mkdir(parents=True, exist_ok=True)
    with chdir(options.output):
        for names in REPORTS:
            write_report([configs / f"{name}.yaml" for name in names])
        join_references()
        typeset()
    print(f"wrote {options.output / 'paper.pdf'}")


if __name__ == "__main__":
    main()
