"""The values of ProtoJSON to YAML."""

from __future__ import annotations

import io
import json
import re
import sys
import textwrap
from typing import Any

from ruamel.yaml import YAML, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from fastproto._codec import Message
from fastproto.config._fields import Scope
from fastproto.config._yaml import shapes
from fastproto.config._yaml.shapes import Shape

# Any other string gets quotes, so that a reader with no schema, or one of YAML 1.1, takes it for a string too.
_WORDS = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z_/][\w./-]*( [\w./-]+)*")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def string(self, text: str) -> ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if _WORDS.fullmatch(text) else '"')

    def real(self, number: float) -> ScalarNode:
        node = self.represent_float(number)
        node.value = re.sub(r"^(-?\d+)e", r"\1.0e", node.value)  # YAML 1.1 takes 1e-06 for a string.
        return node

    def sequence(self, items: list[Any]) -> Any:
        is_vector = all(isinstance(item, int | float) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, is_vector or None)


_Representer.add_representer(str, _Representer.string)
_Representer.add_representer(float, _Representer.real)
_Representer.add_representer(list, _Representer.sequence)


def render(message: Message, scope: Scope) -> str:
    value = json.loads(message.to_json(proto_names=True, schema=scope.schema))
    return dump(unquoted(value, shapes.of_message(scope.top), scope)) + "\n"


def unquoted(value: Any, shape: Shape, scope: Scope) -> Any:
    """Return a JSON value with the numbers and bools that JSON keeps in strings as themselves."""
    if isinstance(value, list):
        return [unquoted(item, shape, scope) for item in value]
    if isinstance(value, dict):
        shape = shape.holding(value.get("@type"), scope)
        return {
            key if shape.map_key in (None, "string") else json.loads(key): unquoted(
                item, shape.under(key, scope), scope
            )
            for key, item in value.items()
        }
    if isinstance(value, str) and shape.kind and shape.kind not in shapes.TEXT_KINDS:
        return json.loads(value)
    return value


def dump(value: Any, *, flow: bool = False, indent: int = 2, dash_offset: int = 2) -> str:
    """Return YAML with no final newline. With `flow` it is one line."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.width = sys.maxsize
    out = io.StringIO()
    is_wrapped = flow or not isinstance(value, dict | list)  # A scalar alone would get the mark of a document's end.
    yaml.default_flow_style = is_wrapped
    if not is_wrapped:
        yaml.indent(mapping=indent, sequence=dash_offset + 2, offset=dash_offset)
    yaml.dump([value] if is_wrapped else value, out)
    text = out.getvalue().strip("\n")
    return text.strip()[1:-1] if is_wrapped else textwrap.dedent(text)
