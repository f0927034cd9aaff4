"""Writes the pages of docs/reference that come from the code's docstrings and declarations.

    python scripts/write_reference.py

It needs the [docs] extra. A test fails while a page differs from what this would write.
"""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import Field, fields
from importlib import import_module
from pathlib import Path
from textwrap import fill
from typing import Any, Literal, get_args, get_origin

import typer
from docstring_parser import Docstring, DocstringStyle, parse
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import scsl_cli
from scsl_cli.cli.app import app
from scsl_cli.common.settings import value_text
from scsl_cli.config import presentation, rows, schema
from scsl_cli.config.loading import packaged_folder
from scsl_cli.datasets.dataset import Shape
from scsl_cli.datasets.download import Download
from scsl_cli.datasets.formats.captions import ListColumns
from scsl_cli.datasets.formats.inputs import Selection
from scsl_cli.datasets.listed_split import ListedSplit
from scsl_cli.datasets.random_split import RandomSplit
from scsl_cli.datasets.sources import array_blocks, files, voc2007
from scsl_cli.datasets.sources.registry import SOURCES, source_class
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import Parameter, parameters_of
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.report.tables.run_results import RunResults

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by scripts/write_reference.py. Edit the code that it reads. -->"

BLOCKS: dict[str, type[BaseModel]] = {
    "`training`": schema.Training,
    "`evaluation`": schema.Evaluation,
    "`tuning`": rows.Tuning,
    "`repeats`": schema.Repeats,
    "`published`": schema.Published,
    "`table`": presentation.TableSettings,
    "`figures`": presentation.FigureSettings,
    "`dataset`": schema.DatasetSettings,
    "`dataset.shape`": Shape,
    "`dataset.download`": Download,
    "`dataset.source.split`": RandomSplit,
    "`dataset.source.split` as lists": ListedSplit,
}
PARTS_OF_SOURCES: dict[str, dict[str, type[BaseModel]]] = {
    "arrays": {
        "A block": array_blocks.ArrayBlock,
        "`train` as positions": array_blocks.GalleryRows,
        "An array in long form": Selection,
    },
    "voc2007": {"`lists`": voc2007.VocLists, "`image` and `text`": voc2007.VocFeatures},
    "files": {"`text`": files.TextFeatures, "`columns`": ListColumns},
}
FAMILIES = {  # by the first part of a method's module
    "SCSL and PPR": ("scsl", "ppr"),
    "Subspace methods": ("subspace",),
    "Hashing methods": ("hashing",),
    "Deep methods": ("deep",),
    "Embeddings and models made elsewhere": ("precomputed", "saved"),
}
FITTED_CALLS = ("fit", "transform", "fit_transform", "transform_view")


# Commands


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`scsl COMMAND --help` prints the same. Results go to standard output, and notes, progress "
        "and errors to standard error. [Checking results in CI](../how-to/ci.md#exit-statuses) "
        "lists the exit statuses."
    )
    commands = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    options = {name: _options(command) for name, command in commands.items()}
    commands_with: dict[tuple[str, str], list[str]] = {}
    for name, own in options.items():
        for line in own:
            commands_with.setdefault(line, []).append(name)
    shared = {line: names for line, names in commands_with.items() if len(names) > 2}
    for name, command in commands.items():
        yield f"## scsl {name}"
        yield inspect.cleandoc(command.help)
        if own := [line for line in options[name] if line not in shared]:
            yield _table(["option", "meaning"], own)
    yield "## Options of several commands"
    lines = [
        [*line, "all" if len(names) == len(commands) else ", ".join(names)]
        for line, names in shared.items()
    ]
    yield _table(["option", "meaning", "commands"], lines)


def _options(command: Any) -> list[tuple[str, str]]:
    """Return how each argument and option of a command is typed, and its help."""
    lines = []
    for parameter in command.params:
        is_option = parameter.param_type_name == "option"
        flags = ", ".join([*parameter.opts, *parameter.secondary_opts]) if is_option else ""
        meaning = re.sub(r"--[a-z-]+", r"`\g<0>`", parameter.help)
        if parameter.default:
            meaning += f" Default: {parameter.default}."
        typed = " ".join(filter(None, [flags, parameter.metavar]))
        lines.append((f"`{typed}`", meaning))
    return lines


# Config keys


def config_page() -> Iterator[str]:
    yield "# Config keys"
    yield "[Configs](../start/concepts.md#configs) shows a whole file, and how `--set` changes one."
    yield "## Packaged configs"
    paths = sorted(packaged_folder().glob("*.yaml"), key=lambda path: path.stem)
    yield _table(["config", "what it runs"], ([f"`{p.stem}`", _first_sentence(p)] for p in paths))
    yield from _block("## The top level", schema.Config)
    yield "## A row under `methods`"
    yield (
        "A row takes these keys, and [its method's parameters](methods.md). A parameter is a "
        "value, `{grid: [...]}` to choose among values by tuning, or `{each: [...]}` to run each "
        "value as a variant. A row may have any name but `chance`."
    )
    yield _table(["key", "meaning"], ([f"`{key}`", text] for key, text in rows.ROW_KEYS.items()))
    for title, block in BLOCKS.items():
        yield from _block(f"## {title}", block)
    for kind in SOURCES:
        source = source_class(kind)
        yield from _block(f"## Source `{kind}`", source)
        for title, part in PARTS_OF_SOURCES.get(kind, {}).items():
            yield from _block(f"### {title}", part)


def _first_sentence(config: Path) -> str:
    """Return the first sentence of the comment that a config starts with."""
    comment = re.match(r"(#.*\n)+", config.read_text("utf-8"))
    text = " ".join(comment[0].replace("#", "").split()) if comment else ""
    return re.split(r"(?<!\bal\.)(?<=\.) ", text)[0]


def _block(heading: str, block: type[BaseModel]) -> Iterator[str]:
    """Yield a block's section. A key that its docstring does not describe raises KeyError."""
    docstring = _docstring(block)
    meanings = {entry.arg_name: entry.description or "" for entry in docstring.params}
    yield heading
    yield _prose(docstring)
    lines = []
    for key in (key for key in inspect.get_annotations(block) if key in block.model_fields):
        says_default = "By default" in meanings[key]
        default = "" if says_default else _default(block.model_fields[key])
        lines.append([f"`{key}`", default, meanings[key]])
    yield _table(["key", "default", "meaning"], lines)


def _default(field: FieldInfo) -> str:
    """Return a key's default as YAML writes it, or nothing for an empty one or a block."""
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, files.ImageFeatures | voc2007.VocFeatures):
        value = value.model_dump(exclude_none=True)
    if value in (None, {}) or isinstance(value, BaseModel | tuple):
        return ""
    text = json.dumps(value, default=Path.as_posix).replace('"', "")
    return f"`{text}`"


# Methods


def methods_page() -> Iterator[str]:
    yield "# Methods"
    yield (
        "These are this project's implementations: say so when you report a result. "
        "[Validation](../background/validation.md) says what each was checked against. They take "
        "multi-label data, and compare items by the cosine, unless stated. `--method` can "
        "[name a family](../how-to/experiments.md#run-a-family-of-methods)."
    )
    yield (
        "A default of *chosen* is [set by a search](../background/defaults.md) on the training "
        "items. Giving the parameter marked *main* turns that search off, and the others then take "
        "the values in brackets. `tune: true` cross-validates the grids."
    )
    yield (
        "In the formulas, the views X (X_a and X_b, X₁ and X₂, or Xᵥ) are centred, and Y is the "
        "0/1 label matrix. A fit has n items, d features in all, c labels, g distinct label sets "
        "and m landmarks, which are the training items that a kernel is measured to."
    )
    by_family = {
        title: [name for name, at in METHOD_NAMES.items() if re.split("[.:]", at)[0] in folders]
        for title, folders in FAMILIES.items()
    }
    links = ([t, ", ".join(f"[{n}](#{n})" for n in names)] for t, names in by_family.items())
    yield _table(["family", "methods"], links)
    for title, names in by_family.items():
        yield f"## {title}"
        if len(folders := FAMILIES[title]) == 1 and len(names) > 1:
            yield str(import_module(f"scsl_cli.methods.{folders[0]}").__doc__).strip()
        for name in names:
            yield from _method(method_class(name))


def _method(method: type[Method]) -> Iterator[str]:
    yield f"### {method.name}"
    labels = "supervised" if method.supervised else "unsupervised"
    views = "two views" if method.two_views_only else "two or more views"
    yield f"`scsl_cli.{method.__name__}` · {labels} · {views}"
    yield _prose(_docstring(method))
    details = {field.name: _detail(field) for field in fields(method)}
    if lines := [_parameter(p, details[name]) for name, p in parameters_of(method).items()]:
        yield _table(["parameter", "default", "grid", "meaning"], lines)


def _detail(field: Field[Any]) -> str:
    """Return a parameter's choices and further sentences."""
    choices = ", ".join(f"`{choice}`" for choice in choices_in(field.type))
    detail = field.metadata.get("detail", "")
    return f"Choices: {choices}. {detail}" if choices else detail


def choices_in(annotation: Any) -> list[Any]:
    """Return the values of each `Literal` in a type."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices_in(part)]


def _parameter(declared: Parameter, detail: str) -> list[str]:
    default = "" if declared.default is None else _value(declared.default)
    if choice := declared.choice:
        default = f"chosen{', main' if choice.is_main else ''} ({_value(choice.fixed)})"
    meaning = f"{declared.meaning}. {detail}" if detail else declared.meaning
    return [f"`{declared.name}`", default, ", ".join(map(_value, declared.grid)), meaning]


def _value(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool | tuple) else value_text(value)


# The Python API


def python_page() -> Iterator[str]:
    yield "# Python API"
    yield (
        "The names in `scsl_cli.__all__` are public, and everything else may change. Bad input "
        "raises `ValueError`, and notes go to the logger `scsl`."
    )
    public = [getattr(scsl_cli, name) for name in scsl_cli.__all__]
    for function in filter(inspect.isfunction, public):
        yield from _function("##", function)
    yield "## The results of `run`"
    yield _prose(_docstring(RunResults))
    yield from _function("###", RunResults.to_dict)
    yield from _function("###", RunResults.table)
    yield "## A method's class"
    yield (
        "[Each method](methods.md) has a class, such as `SCSL`, whose keywords are its parameters. "
        "One that is `None` is chosen by the fit, and then reads as the value in use. Compare the "
        "embeddings by `model.similarity`. scikit-learn's `get_params`, `set_params` and `clone` "
        "work. `GridSearchCV` and `Pipeline` do not, as `fit` takes several views: use `run`."
    )
    for name in FITTED_CALLS:
        yield from _function("###", getattr(Method, name))


def _function(level: str, function: Callable[..., Any]) -> Iterator[str]:
    docstring = _docstring(function)
    signature = inspect.signature(function)
    plain = [p.replace(annotation=p.empty) for n, p in signature.parameters.items() if n != "self"]
    yield f"{level} {function.__name__}"
    call = fill(f"{function.__name__}{inspect.Signature(plain)}", 80, subsequent_indent=" " * 4)
    yield f"```python\n{call}\n```"
    yield _prose(docstring)
    if lines := [[f"`{p.arg_name}`", p.description or ""] for p in docstring.params]:
        yield _table(["argument", "meaning"], lines)
    if docstring.returns:
        yield f"**Returns:** {docstring.returns.description}"
    for raised in docstring.raises:
        yield f"**Raises** `{raised.type_name}`: {raised.description}"
    for example in docstring.examples:
        introduction, prompt, code = str(example.description).partition(">>>")
        yield f"{introduction}```pycon\n{prompt}{code}\n```"


# Markdown


def _docstring(documented: Any) -> Docstring:
    return parse(inspect.cleandoc(documented.__doc__), DocstringStyle.GOOGLE)


def _prose(docstring: Docstring) -> str:
    return str(docstring.description).strip()


def _table(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"
        )

    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, lines)])


def pages() -> dict[Path, str]:
    """Return the text of each generated page, by its path."""
    blocks = {
        "commands": commands_page(),
        "config": config_page(),
        "methods": methods_page(),
        "python": python_page(),
    }
    return {FOLDER / f"{name}.md": "\n\n".join([NOTICE, *blocks[name]]) + "\n" for name in blocks}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
