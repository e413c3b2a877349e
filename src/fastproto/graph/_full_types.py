"""Fill in `NodeDef.experimental_type`, which tells TensorFlow what a dataset or another variant holds."""

from __future__ import annotations

from fastproto.graph._attrs import unwrap
from fastproto.schemas.tensorflow import FullTypeDef, FullTypeId
from fastproto.tensors._dtypes import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from fastproto.graph._specs import Arg
    from fastproto.schemas.tensorflow import AttrValue

_IRREGULAR = {"DT_VARIANT": "TFT_LEGACY_VARIANT", "DT_BFLOAT16": "TFT_UNSET"}  # As TensorFlow writes them.


def node_type(outputs: Sequence[Arg], attrs: Mapping[str, AttrValue]) -> FullTypeDef:
    """Return the product of the outputs' templates, with their variables replaced by the node's types."""
    types = {name: unwrap(value) for name, value in attrs.items()}
    templates = [FullTypeDef.decode(bytes.fromhex(arg.full_type)) for arg in outputs]
    return FullTypeDef(type_id=FullTypeId.TFT_PRODUCT, args=[_fill(template, types) for template in templates])


def _fill(template: FullTypeDef, types: Mapping[str, Any]) -> FullTypeDef:
    if template.type_id == FullTypeId.TFT_VAR:
        dtype = describe(types[template.s])
        name = _IRREGULAR.get(dtype) or dtype.replace("DT_", "TFT_")
        return FullTypeDef(type_id=FullTypeId.__members__.get(name, FullTypeId.TFT_UNSET))
    if template.type_id == FullTypeId.TFT_FOR_EACH:
        container, item, variable = template.args
        items = [_fill(item, {**types, variable.s: dtype}) for dtype in types[variable.s]]
        return FullTypeDef(type_id=container.type_id, args=items)
    return FullTypeDef(type_id=template.type_id, args=[_fill(arg, types) for arg in template.args])
