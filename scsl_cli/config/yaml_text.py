"""Parsing YAML into plain data.

Scalars stay text, so the settings decide that 1e-2 is a number and a name such as 2007 is not.
"""

from collections.abc import Iterable
from typing import Any

import yaml

from scsl_cli.common.errors import InputError

MOST_BYTES = 1 << 20
DEEPEST = 32
MOST_VALUES = 100_000  # counting each use of an alias in full

_STANDARD = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_STANDARD + tag for tag in ("str", "int", "float", "bool", "null", "seq", "map")}


def parse_yaml(text: str | bytes) -> Any:
    if len(text) > MOST_BYTES:
        raise InputError(f"a config may have at most {MOST_BYTES >> 20} MB.")
    try:
        _check_limits(yaml.parse(text, yaml.SafeLoader))
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{line}this is not valid YAML: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise InputError("this is not UTF-8 or UTF-16 text. Save it as UTF-8.") from error
    return None if root is None else _plain(root)


def _check_limits(events: Iterable[yaml.Event]) -> None:
    """Refuse deep nesting and alias bombs from the event stream, before anything is built."""
    total = 0
    open_blocks: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise InputError(f"the alias *{event.anchor} has no finished anchor before it.")
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_blocks.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.CollectionStartEvent):
            open_blocks.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1
            total += 1
        if len(open_blocks) > DEEPEST:
            raise InputError(f"it is nested deeper than the limit of {DEEPEST}.")
        if total > MOST_VALUES:
            raise InputError(
                f"with aliases expanded it passes the limit of {MOST_VALUES:,} values."
            )


def _plain(node: yaml.Node, depth: int = 0) -> Any:
    line = node.start_mark.line + 1
    if depth > DEEPEST:
        raise InputError(f"its aliases nest deeper than the limit of {DEEPEST}.")
    if node.tag not in _PLAIN_TAGS | {_STANDARD + "timestamp", _STANDARD + "value"}:
        raise InputError(f"line {line}: the tag {node.tag} is refused. A config is plain data.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, depth + 1)
    return None if node.tag == _STANDARD + "null" else node.value


def _mapping(node: yaml.MappingNode, depth: int) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        line, content = key.start_mark.line + 1, _plain(value, depth)
        if key.tag == _STANDARD + "merge":
            for block in content if isinstance(content, list) else [content]:
                if not isinstance(block, dict):
                    raise InputError(f"line {line}: << merges a block of keys, not {block}.")
                merged = block | merged
        elif not isinstance(_plain(key, depth), str | None):
            raise InputError(f"line {line}: a key must be plain text.")
        elif key.value in own:
            raise InputError(f"line {line}: the key {key.value} is given twice. Keep one.")
        else:
            own[key.value] = content
    return merged | own
