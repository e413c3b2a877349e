"""The key through which a message's extensions are read and written."""

from __future__ import annotations

from types import GenericAlias

from fastproto._codec import declare_message, define_messages
from fastproto._schema.building.fields import extension_field
from fastproto._schema.model import definitions
from fastproto._schema.registry import components
from fastproto._schema.registry.infos import TypeInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generic, TypeVar

    from fastproto._codec import Message

    _T_co = TypeVar("_T_co", covariant=True)
else:
    _T_co = None

    class Generic:
        """Stands in for `typing.Generic`, for the reason given at `definitions.NamedTuple`."""

        __slots__ = ()
        __class_getitem__ = classmethod(GenericAlias)


class Extension(Generic[_T_co]):
    """A field that a schema adds to a message from outside. Use it as a key: `message[extension]`.

    Attributes:
        full_name: Its name, with its package.
        number: Its field number.
        extendee: The full name of the message that it extends.

    >>> import fastproto
    >>> from fastproto.schemas.google.protobuf import FieldOptions, FileDescriptorSet
    >>> unit = {"name": "unit", "number": 5000, "type": "TYPE_STRING", "extendee": ".google.protobuf.FieldOptions"}
    >>> schema = fastproto.load(FileDescriptorSet(file=[{"package": "lab", "extension": [unit]}]))
    >>> options = FieldOptions()
    >>> options[schema["lab.unit"]] = "kg"
    >>> options[schema["lab.unit"]]
    'kg'
    """

    __module__ = "fastproto"
    __slots__ = ("__fastproto__", "__weakref__", "_carrier_class", "_definition")
    __fastproto__: TypeInfo
    _definition: definitions.Extension
    _carrier_class: type[Message] | None

    def __init__(self) -> None:
        raise TypeError("an Extension comes from a schema or a generated module")

    @classmethod
    def _create(cls, info: TypeInfo, definition: definitions.Extension) -> Extension[Any]:
        extension = cls.__new__(cls)
        extension.__fastproto__, extension._definition, extension._carrier_class = info, definition, None
        return extension

    @property
    def full_name(self) -> str:
        return self.__fastproto__.full_name

    @property
    def number(self) -> int:
        return self._definition.field.number

    @property
    def extendee(self) -> str:
        return self._definition.extendee

    @property
    def _carrier(self) -> type[Message]:
        """A class with the extendee's name and no field but this one.

        A message whose own schema lacks the extension keeps its value in an instance of this class.
        """
        if self._carrier_class is None:
            schema, definition = self.__fastproto__.schema, self._definition
            ranges = getattr(schema._catalog.get(self.extendee), "extension_ranges", ())
            info = TypeInfo(self.extendee, definitions.Message(extension_ranges=ranges), schema)
            name = self.extendee.rpartition(".")[2]
            namespace = {"__module__": __name__, "__qualname__": name, "__doc__": None, "__fastproto__": info}
            info.value = declare_message(
                self.extendee, namespace, name=name, message_set=definition.message_set, extendable=True
            )
            define_messages([(info.value, [extension_field(self.full_name, definition, schema._resolve)], [], {})])
            with components.lock:  # The first stays, since the codec relies on its living as long as `self`.
                self._carrier_class = self._carrier_class or info.value
        return self._carrier_class

    def __repr__(self) -> str:
        return f"<extension {self.full_name} = {self.number} of {self.extendee}>"

    def __reduce__(self) -> Any:
        return self.__fastproto__.__reduce__()
