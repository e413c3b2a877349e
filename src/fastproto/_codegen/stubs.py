"""The text of a generated module's stub."""

from __future__ import annotations

from fastproto._codegen.layout import HEADER, Layout, Module
from fastproto._codegen.source import INDENT, bracketed, docstring
from fastproto._schema.model import names
from fastproto._schema.model.definitions import PACKABLE_KINDS, Enum, Extension, Field, Message, is_map_entry
from fastproto._schema.registry.catalogs import BUNDLED_ROOT

# What each scalar kind reads as, and the name in `hints` of what it accepts. The rest are integers.
_SCALARS = {
    "double": ("float", "Float"),
    "float": ("float", "Float"),
    "bool": ("bool", "Bool"),
    "string": ("str", None),
    "bytes": ("bytes", "Bytes"),
}
# A schema's names can hide what a base class has, such as an enum value called `name` or `real`.
_HIDES_BASE = "  # type: ignore[assignment, misc, unused-ignore]"
_INT_ENUM_ATTRIBUTES = frozenset(
    {"name", "value", "real", "imag", "numerator", "denominator", "conjugate", "is_integer", "as_integer_ratio"}
    | {"bit_length", "bit_count", "to_bytes", "from_bytes"}
)


class Stub:
    """Writes one stub. A schema can use any name, so each name that the stub itself needs is checked against them."""

    def __init__(self, module: Module, layout: Layout) -> None:
        self._module = module
        self._layout = layout
        self._top_level = [name for name in module.definitions if "." not in names.local_name(name, module.package)]
        self._module_scope = {self._python_name(name) for name in self._top_level}
        self._taken = self._module_scope.union(*map(self._class_scope, module.definitions))
        self._class_scopes: set[str] = set()  # The names of the classes around the line being written.
        self._private: dict[str, str] = {}
        self._imports: set[str] = set()
        self._aliases: set[str] = set()

    def render(self) -> str:
        body = [line for name in self._top_level for line in ("", *self._declaration(name, ""))]
        return self._file(self._module.summary, body)

    def _file(self, summary: str, body: list[str]) -> str:
        imports = sorted(self._imports, key=lambda line: (line.startswith("from"), line.startswith("from ."), line))
        aliases = ["", *sorted(self._aliases)] if self._aliases else []
        return "\n".join([*HEADER, *docstring(summary, ""), "", *imports, *body, *aliases, ""])

    def _python_name(self, name: str) -> str:
        return names.qualified_name(name, self._module.package).rpartition(".")[2]

    def _class_scope(self, name: str) -> set[str]:
        message = self._module.definitions[name]
        if not isinstance(message, Message):
            return set()
        return {names.message_attribute(each) for each in (*(field.name for field in message.fields), *message.nested)}

    def _private_name(self, wanted: str) -> str:
        if wanted not in self._private:
            name = "_" + wanted.replace(".", "_").lstrip("_")
            while name in self._taken:
                name += "_"
            self._taken.add(name)
            self._private[wanted] = name
        return self._private[wanted]

    def _standard(self, module: str, name: str) -> str:
        alias = self._private_name(module)
        self._imports.add(f"import {module} as {alias}")
        return f"{alias}.{name}"

    def _hint(self, name: str, module: str = "hints") -> str:
        alias = self._private_name("t" if module == "hints" else "rpc")
        self._imports.add(f"from fastproto._schema import {module} as {alias}")
        return f"{alias}.{name}"

    def _builtin(self, name: str) -> str:
        is_hidden = name in self._class_scopes or name in self._module_scope
        return self._standard("builtins", name) if is_hidden else name

    def _reference(self, name: str) -> str:
        """Return an expression for a message or enum that is right in the current scope."""
        package, home = self._layout.definition(name).package, self._layout.homes.get(name)
        path = names.qualified_name(name, package)
        outermost, dot, inner = path.partition(".")
        if home is not None and self._layout.homes.get(names.outermost_name(name, package)) is not home:
            return self._standard("typing", "Any")  # It is new in a bundled message, which has no attribute for it.
        if home is not self._module:
            alias = self._private_name(f"{package}.{outermost}")
            source = self._relative(home) if home else BUNDLED_ROOT + package
            self._imports.add(f"from {source} import {outermost} as {alias}")
            return alias + dot + inner
        if outermost not in self._class_scopes:
            return path
        alias = self._private_name(f".top.{path}")
        self._aliases.add(f"{alias}: {self._standard('typing', 'TypeAlias')} = {path}")
        return alias

    def _relative(self, target: Module) -> str:
        here = self._module.name.split(".") if self._module.package else []
        there = target.name.split(".")
        while here and there and here[0] == there[0]:
            del here[0], there[0]
        return "." * (len(here) + 1) + ".".join(there)

    def _value_types(self, field: Field) -> tuple[str, str]:
        """Return what one value reads as, and what is accepted for it."""
        if field.kind == "enum":
            enum, reference = self._layout.definition(field.type), self._reference(field.type)
            read = reference if isinstance(enum, Enum) and enum.closed else f"{reference} | {self._builtin('int')}"
            return read, f"{self._hint('Int')} | {self._builtin('str')}"
        if field.type:
            reference = self._reference(field.type)
            return reference, f"{reference} | {self._hint('Dict')}"
        builtin, hint = _SCALARS.get(field.kind, ("int", "Int"))
        return self._builtin(builtin), self._hint(hint) if hint else self._builtin(builtin)

    def _field_types(self, field: Field) -> tuple[str, str]:
        entry = self._layout.definition(field.type) if field.type else None
        if isinstance(entry, Message) and entry.map_entry:
            (key, _), (read, accepted) = map(self._value_types, entry.fields)
            return f"{self._builtin('dict')}[{key}, {read}]", f"{self._hint('Mapping')}[{key}, {accepted}]"
        read, accepted = self._value_types(field)
        if field.label == "repeated":
            container = self._hint("Array") if field.kind in PACKABLE_KINDS else self._builtin("list")
            return f"{container}[{read}]", f"{self._hint('Iterable')}[{accepted}]"
        return (f"{read} | None", f"{accepted} | None") if isinstance(entry, Message) else (read, accepted)

    def _comment(self, name: str, indent: str) -> list[str]:
        return docstring(self._layout.catalog.comments.get(name, ""), indent)

    def _declaration(self, name: str, indent: str) -> list[str]:
        definition = self._module.definitions[name]
        if isinstance(definition, Extension):
            annotation = f"{self._hint('Extension')}[{self._field_types(definition.field)[0]}]"
            annotation = f"{self._hint('ClassVar')}[{annotation}]" if indent else annotation
            return [f"{indent}{self._python_name(name)}: {annotation}", *self._comment(name, indent)]
        if isinstance(definition, Enum):
            base, body = self._standard("enum", "IntEnum"), self._enum_body(name, definition, indent + INDENT)
        else:
            base, outer = self._hint("Message"), self._class_scopes
            self._class_scopes = outer | self._class_scope(name)
            body = self._message_body(name, definition, indent + INDENT)
            self._class_scopes = outer
        return [f"{indent}class {self._python_name(name)}({base}):", *self._comment(name, indent + INDENT), *body]

    def _enum_body(self, name: str, enum: Enum, indent: str) -> list[str]:
        lines = []
        for value in enum.values:
            member = names.enum_member(self._python_name(name), value.name)
            lines.append(f"{indent}{member} = {value.number}{_HIDES_BASE * (member in _INT_ENUM_ATTRIBUTES)}")
            lines += self._comment(f"{name}.{value.name}", indent)
        return lines

    def _message_body(self, name: str, message: Message, indent: str) -> list[str]:
        lines, parameters = [], []
        for short in message.nested:
            if not is_map_entry(self._module.definitions[f"{name}.{short}"]):
                lines += [*self._declaration(f"{name}.{short}", indent), ""]
        for field in message.fields:
            attribute, (read, accepted) = names.message_attribute(field.name), self._field_types(field)
            annotation = read if read == accepted else f"{self._hint('Field')}[{read}, {accepted}]"
            lines += [f"{indent}{attribute}: {annotation}", *self._comment(f"{name}.{field.name}", indent)]
            parameters.append(f"{attribute}: {accepted} = ...")
        scope = self._class_scope(name)
        receiver = self._private_name("self") if "self" in scope else "self"
        parameters = [receiver, "/", "*", *parameters] if parameters else [receiver]
        lines += bracketed("def __init__(", parameters, ") -> None: ...", indent)
        for field in message.fields:
            if field.kind == "enum" and field.label == "repeated":
                enum, accepted = self._reference(field.type), self._value_types(field)[1]
                if f"iter_{field.name}" not in scope:
                    lines.append(f"{indent}def iter_{field.name}(self) -> {self._hint('Iterator')}[{enum}]: ...")
                if f"push_{field.name}" not in scope:
                    lines.append(f"{indent}def push_{field.name}(self, member: {accepted}, /) -> None: ...")
        return lines
