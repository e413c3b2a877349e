"""From a schema back to a descriptor set that protoc and Google's pool accept."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from fastproto._schema.building import protos
from fastproto._schema.building.descriptors import declare, describe_service
from fastproto._schema.building.made_up import make_up_file
from fastproto._schema.building.schema import bundled, definition_of
from fastproto._schema.model.definitions import Extension, Message, dependencies
from fastproto._schema.model.files import File, Service, messages_of
from fastproto._schema.model.graphs import reach, strong_components
from fastproto._schema.model.names import join, outermost_name
from fastproto._schema.registry.catalogs import Catalog


def descriptor_set(catalog: Catalog, names: Iterable[str] | None = None, whole: Iterable[str] = ()) -> bytes:
    """Return a FileDescriptorSet, in which each file comes after its imports.

    It has the files that the types `names` and the files `whole` need. With no `names` it has them all.
    """
    data: bytes = protos.FileSet(file=[file.encode() for file in file_protos(catalog, names, whole)]).encode()
    return data


def descriptor_set_of(*classes: Any) -> bytes:
    """Return the FileDescriptorSet from which another runtime can build these types of one schema."""
    infos = [cls.__fastproto__ for cls in classes]
    return descriptor_set(infos[0].filed_schema._catalog, [info.full_name for info in infos])


def file_protos(
    catalog: Catalog, names: Iterable[str] | None = None, whole: Iterable[str] = (), *, verbatim: bool = False
) -> list[Any]:
    """Return the files of `descriptor_set`. `verbatim` adds no option that only Google's pool needs."""
    roots = list(catalog.names() if names is None else names)
    # Files that import each other make a schema for us but not for protoc. Made-up ones never do.
    for known in (catalog.files(), ()):
        files = _Files(catalog, known)
        ordered = files.in_order(roots, [file.name for file in known if file.name] if names is None else whole)
        if all(len(group) == 1 for group in ordered):
            break
    described = [files.describe(name) for group in ordered for name in group]
    if not verbatim:
        _allow_json_conflicts([message for file in described for message in file.message_type])
    return described


class _Files:
    """Gives each top-level type one file: its schema's, else the bundled one, else one that is made up."""

    def __init__(self, catalog: Catalog, known: Iterable[File]) -> None:
        self._catalog = catalog
        self._files: dict[str, File] = {}
        self._homes: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}
        for file in known:
            if file.name and self._files.setdefault(file.name, file) is file:
                self._house(file, (join(file.package, short) for short in file.declared))
        changed = self._changed()
        for file in bundled()._catalog.files():
            if (own := self._files.get(file.name)) is None:
                kept = (each for each in file.services if changed.isdisjoint(map(self._top, messages_of([each]))))
                self._files[file.name] = file._replace(services=tuple(kept))
            elif not file.name.startswith("google/") or (own.package, own.syntax) != (file.package, file.syntax):
                continue  # Only Google's types are replaced by bundled ones, which need some that an old copy lacks.
            full_names = (join(file.package, short) for short in file.declared)
            self._house(file, (name for name in full_names if name not in changed))

    def _changed(self) -> set[str]:
        """Return the bundled top-level types that the schema changes, or that use such a one.

        Their bundled files cannot hold them, or those would import files that import them back.
        """
        ours = bundled()._catalog
        differing = [name for name in ours.names() if (own := self._catalog.get(name)) and own != ours.get(name)]
        users: dict[str, list[str]] = {}
        for top in set(map(self._top, ours.names())) if differing else ():
            for used in self._uses(top):
                users.setdefault(used, []).append(top)
        return set(reach(map(self._top, differing), lambda name: users.get(name, ())))

    def _house(self, file: File, names: Iterable[str]) -> None:
        members = [name for name in names if name not in self._homes and self._lookup(name)]
        self._homes.update(dict.fromkeys(members, file.name))
        self._members.setdefault(file.name, []).extend(members)

    def _lookup(self, name: str) -> object:
        return self._catalog.get(name) or bundled()._catalog.get(name)

    def _top(self, name: str) -> str:
        return outermost_name(name, definition_of(name, self._catalog).package)

    def _uses(self, name: str) -> Iterator[str]:
        """Yield the top-level types to which the declaration of `name` refers."""
        definition = definition_of(name, self._catalog)
        if isinstance(definition, Message):
            yield from (self._top(field.type) for field in definition.fields if field.type)
            for short in definition.nested:
                yield from self._uses(f"{name}.{short}")
        elif isinstance(definition, Extension):
            yield from map(self._top, filter(None, (definition.extendee, definition.field.type)))

    def _home(self, top: str) -> str:
        if top not in self._homes:
            edges = reach([top], lambda name: [used for used in self._uses(name) if used not in self._homes])
            for members in strong_components(edges):
                file = make_up_file(sorted(members), self._catalog, self._files)
                self._files[file.name] = file
                self._house(file, sorted(members))
        return self._homes[top]

    def _services(self, file: File) -> list[Service]:
        """Leave out those whose messages the schema lacks."""
        return [
            service
            for service in file.services
            if all(isinstance(self._lookup(name), Message) for name in messages_of([service]))
        ]

    def _imports(self, name: str) -> list[str]:
        """Return the file's own imports that can be had, then any that its types need besides."""
        file = self._files[name]
        imports = [each for each in dict.fromkeys(file.imports) if each in self._files]
        visible = reach(imports, lambda each: filter(self._files.__contains__, self._files[each].public_imports))
        used = [top for member in self._members[name] for top in self._uses(member)]
        used += map(self._top, messages_of(self._services(file)))
        return imports + sorted(set(map(self._home, used)).difference(visible, [name]))

    def _option_imports(self, name: str) -> list[str]:
        return [each for each in self._files[name].option_imports if each in self._files]

    def in_order(self, names: Iterable[str], files: Iterable[str]) -> list[list[str]]:
        """Return the files of `names` and of their extensions, `files`, and all that those import."""
        needed = reach(names, lambda name: dependencies(name, definition_of(name, self._catalog)))
        roots = sorted({*files, *(self._home(self._top(name)) for name in sorted(needed))})
        return list(strong_components(reach(roots, lambda name: self._imports(name) + self._option_imports(name))))

    def describe(self, name: str) -> Any:
        file, imports = self._files[name], self._imports(name)
        proto = protos.FileProto(
            name=name,
            dependency=imports,
            public_dependency=[index for index, each in enumerate(imports) if each in file.public_imports],
            option_dependency=self._option_imports(name),
            service=map(describe_service, self._services(file)),
            options=filter(None, [file.options]),
        )
        for key, value in (("package", file.package), ("syntax", file.syntax), ("edition", file.edition)):
            if value and value != "proto2":
                setattr(proto, key, value)
        for member in self._members[name]:
            declare(proto, member, self._catalog)
        if not file.declared:
            _hide_visibility(proto.message_type + proto.enum_type)
        return proto


def _hide_visibility(pending: list[Any]) -> None:
    """Made-up files part types that shared one, so none of them can be local."""
    for proto in pending:
        del proto.visibility
        pending += [*getattr(proto, "nested_type", ()), *getattr(proto, "enum_type", ())]


def _allow_json_conflicts(pending: list[Any]) -> None:
    """protoc lets two fields of proto2 have one JSON name, but upb wants `deprecated_legacy_json_field_conflicts`."""
    for message in pending:
        if len({field.json_name for field in message.field}) < len(message.field):
            message.options.append(b"\x58\x01")
        pending += message.nested_type
