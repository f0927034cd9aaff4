"""Builds the manual as a site: sphinx-build -W docs build/site"""

import re

from scsl_cli import __version__

project = html_title = "scsl"
release = __version__
html_show_copyright = False
html_theme = "furo"
extensions = ["myst_parser"]
myst_heading_anchors = 3
smartquotes = False  # it would turn -- into a dash
highlight_language = "text"


def add_navigation(app, name, source):
    """Make the sidebar from the lists of index.md, which so stays plain Markdown."""
    if name != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", section))
        caption = section.partition("\n")[0]
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def setup(app):
    app.connect("source-read", add_navigation)
