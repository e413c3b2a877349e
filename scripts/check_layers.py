"""Hold the compiled modules to the order of the layers, as `lint-imports` holds the Python ones.

    python scripts/check_layers.py

1. A part of an extension uses only names defined in itself or in a part included before it.
2. Imports and cimports keep the order in `.importlinter`, and no modules import each other in a circle.
3. No C name is defined in two files.
"""

from __future__ import annotations

import ast
import configparser
import graphlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from Cython.Compiler import Errors, ExprNodes, Main, Nodes, Options, Scanning, Symtab

PACKAGE = "fastproto"
FUNCTIONS = (Nodes.CFuncDefNode, Nodes.DefNode, ExprNodes.LambdaNode)


def parse(path: Path, source: Path) -> list[Any]:
    """Return the top-level statements of a Cython file, with those of its parts in their places."""
    Errors.init_thread()
    options = Options.CompilationOptions(Options.default_options, language_level=3, include_path=[str(source)])
    context = Main.Context.from_options(options)
    name = module_name(path, source)
    scope = Symtab.ModuleScope(name, None, context)
    tree = context.parse(Scanning.FileSourceDescriptor(str(path)), scope, path.suffix == ".pxd", name)
    return list(statements(tree.body))


def statements(node: Any) -> Iterator[Any]:
    if isinstance(node, Nodes.StatListNode):
        for statement in node.stats:
            yield from statements(statement)
    else:
        yield node


def walk(top: Any) -> Iterator[Any]:
    """Yield each node once. Cython's own lists of children leave out types, and some nodes point back up."""
    waiting, seen = [top], set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, (list, tuple)):
            waiting += reversed(node)
        elif isinstance(node, Nodes.Node) and id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting.append(list(vars(node).values()))


def file_of(node: Any) -> Path:
    return Path(os.path.normpath(node.pos[0].filename))


def module_name(path: Path, source: Path) -> str:
    return ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")


def name_of(declarator: Any) -> str:
    return declarator.name if isinstance(declarator, Nodes.CNameDeclaratorNode) else name_of(declarator.base)


def declared(node: Any) -> set[str]:
    """Return the names that a statement gives a meaning. A declaration without a body gives none."""
    if isinstance(node, Nodes.CDefExternNode):
        return {name for inner in statements(node.body) for name in declared(inner)}
    if isinstance(node, Nodes.CVarDefNode):
        is_extern = node.visibility == "extern"
        return {
            name_of(declarator)
            for declarator in node.declarators
            if is_extern or not any(isinstance(part, Nodes.CFuncDeclaratorNode) for part in walk(declarator))
        }
    if isinstance(node, (Nodes.CFuncDefNode, Nodes.CTypeDefNode)):
        return {name_of(node.declarator)}
    if isinstance(node, Nodes.CEnumDefNode):
        return {node.name, *(item.name for item in node.items or ())} - {None}
    if isinstance(node, Nodes.CStructOrUnionDefNode):
        return set() if node.attributes is None else {node.name}
    if isinstance(node, Nodes.CClassDefNode):
        return set() if node.body is None else {node.class_name}
    if isinstance(node, (Nodes.DefNode, Nodes.PyClassDefNode, Nodes.FusedTypeNode)):
        return {node.name}
    return names_in(node.lhs) if isinstance(node, Nodes.SingleAssignmentNode) else set()


def names_in(target: Any) -> set[str]:
    """Return the variables that an assignment to `target` binds."""
    if isinstance(target, ExprNodes.SequenceNode):
        return {name for item in target.args for name in names_in(item)}
    return {target.name} if isinstance(target, ExprNodes.NameNode) else set()


def uses(statement: Any) -> Iterator[tuple[str, int]]:
    """Yield the global names that a statement reads, with their lines."""
    local: dict[int, set[str]] = {}
    for function in (node for node in walk(statement) if isinstance(node, FUNCTIONS)):
        bound: set[str] = set()
        for node in walk(function):
            local.setdefault(id(node), bound)
            bound |= names_in(getattr(node, "lhs", None)) | names_in(getattr(node, "target", None))
            if isinstance(node, Nodes.CArgDeclNode):  # An argument without a type is parsed as a type without a name.
                bound.add(name_of(node.declarator) or getattr(node.base_type, "name", ""))
            elif isinstance(node, (Nodes.CNameDeclaratorNode, Nodes.PyArgDeclNode)):
                bound.add(node.name)
        bound -= {name for node in walk(function) if isinstance(node, Nodes.GlobalNode) for name in node.names}
    for node in walk(statement):
        if isinstance(node, (ExprNodes.NameNode, Nodes.CSimpleBaseTypeNode)) and node.name not in local.get(
            id(node), ()
        ):
            yield node.name, node.pos[1]


def forward_uses(body: list[Any]) -> Iterator[str]:
    """Yield a complaint for each name that is used before the part that defines it."""
    defined: dict[str, tuple[int, Path]] = {}
    for position, statement in enumerate(body):
        for name in declared(statement):
            defined.setdefault(name, (position, file_of(statement)))
    for position, statement in enumerate(body):
        for name, line in uses(statement):
            later, home = defined.get(name, (position, None))
            if later > position and home != file_of(statement):
                yield f"{file_of(statement)}:{line}: {name} is defined later, in {home}"


def cython_imports(body: list[Any]) -> Iterator[tuple[Path, int, str]]:
    for node in walk(body):
        if isinstance(node, Nodes.FromCImportStatNode):
            names = [f"{node.module_name}.{imported[1]}" for imported in node.imported_names]
        elif isinstance(node, Nodes.CImportStatNode):
            names = [node.module_name]
        elif isinstance(node, Nodes.FromImportStatNode):
            names = [f"{node.module.module_name.value}.{name}" for name, _ in node.items]
        elif isinstance(node, Nodes.SingleAssignmentNode) and isinstance(node.rhs, ExprNodes.ImportNode):
            names = [node.rhs.module_name.value]
        else:
            continue
        yield from ((file_of(node), node.pos[1], name) for name in names)


def python_imports(path: Path) -> Iterator[tuple[Path, int, str]]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((path, node.lineno, prefix + alias.name) for alias in node.names)


def import_faults(imports: dict[str, list[tuple[Path, int, str]]], source: Path, contract: Any) -> Iterator[str]:
    """Yield a complaint for each import that goes up, and for a circle."""
    layers = [layer.strip("()") for layer in contract["layers"].split()]  # From the top down.
    ignored = contract.get("ignored_imports", "").splitlines()
    rank = {f"{PACKAGE}.{layer}": -position for position, layer in enumerate(layers)}
    rank[PACKAGE] = rank.get(f"{PACKAGE}._schema", 1)  # The highest layer whose names the package itself offers.

    def layer_of(module: str) -> str:
        return ".".join(module.split(".")[:2])

    graph: dict[str, set[str]] = defaultdict(set)
    for module, found in imports.items():
        for path, line, name in found:
            if name.startswith("google.") and layer_of(module) != f"{PACKAGE}.compat":
                yield f"{path}:{line}: only compat may import {name}"
            while name and name not in imports:
                name = name.rpartition(".")[0]
            if name in ("", module) or f"{module} -> {name}" in ignored:
                continue
            if rank.get(layer_of(name), 1) > rank.get(layer_of(module_name(path, source)), 1):
                yield f"{path}:{line}: {name} stands above this file"
            else:
                graph[module].add(name)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "a circle of imports: " + " -> ".join(reversed(error.args[1]))


def faults(root: Path) -> list[str]:
    """Return what is out of order in the project at `root`."""
    source = root / "src"
    contracts = configparser.ConfigParser()
    contracts.read_string((root / ".importlinter").read_text(encoding="utf-8"))
    found: list[str] = []
    imports = defaultdict(list, {module_name(path, source): [*python_imports(path)] for path in source.rglob("*.py")})
    homes: dict[str, set[Path]] = defaultdict(set)
    for path in sorted([*source.rglob("*.pyx"), *source.rglob("*.pxd")]):
        body = parse(path, source)
        found += forward_uses(body)
        imports[module_name(path, source)] += cython_imports(body)
        for statement in body:
            # An extern block names what C defines, and a class in a .pxd is the one in its .pyx.
            is_c = not isinstance(statement, (Nodes.CDefExternNode, Nodes.DefNode, Nodes.SingleAssignmentNode))
            if is_c and not (path.suffix == ".pxd" and isinstance(statement, Nodes.CClassDefNode)):
                for name in declared(statement):
                    homes[name].add(file_of(statement))
    found += import_faults(imports, source, contracts["importlinter:contract:layers"])
    found += (
        f"{name} is defined in {' and '.join(sorted(map(str, files)))}"
        for name, files in homes.items()
        if len(files) > 1
    )
    return [fault.replace(f"{source / PACKAGE}{os.sep}", "") for fault in dict.fromkeys(found)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or None)
