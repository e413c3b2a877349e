"""Copies of TensorProto under other packages, as our classes and as Google's."""

import numpy as np
import pytest

import fastproto
from fastproto.graph import Scope, ops
from fastproto.tensors import from_numpy, to_numpy
from tests.schema.samples import descriptor_set, upb_class

FIELDS = {
    "dtype": "number: 1 type: TYPE_INT32",
    "tensor_shape": "number: 2 type: TYPE_MESSAGE type_name: '.vendor.TensorShapeProto'",
    "tensor_content": "number: 4 type: TYPE_BYTES",
    "float_val": "number: 5 type: TYPE_FLOAT label: LABEL_REPEATED",
}
SHAPE = """name: 'TensorShapeProto'
    field { name: 'dim' number: 2 type: TYPE_MESSAGE type_name: '.vendor.TensorShapeProto.Dim' label: LABEL_REPEATED }
    nested_type { name: 'Dim' field { name: 'size' number: 1 type: TYPE_INT64 } }"""


@pytest.fixture(params=["ours", "Google's"])
def vendored(request):
    def make(without=None, **changed):
        fields = " ".join(f"field {{ name: '{n}' {rest} }}" for n, rest in (FIELDS | changed).items() if n != without)
        data = descriptor_set(
            f"name: 'v.proto' package: 'vendor' syntax: 'proto3' message_type {{ {SHAPE} }}"
            f"message_type {{ name: 'TensorProto' {fields} }}"
        )
        name = "vendor.TensorProto"
        return fastproto.load(data)[name] if request.param == "ours" else upb_class(name, data)

    return make


def test_a_trimmed_copy_is_read(vendored):
    tensor = vendored()(dtype=1, tensor_shape={"dim": [{"size": 3}]}, float_val=[1, 2])
    assert to_numpy(tensor).tolist() == [1, 2, 2]
    node = ops.constant(tensor, Scope()).node_def()
    assert node.attr["value"].tensor.float_val == [1, 2]
    placeholder = ops.placeholder(Scope(), dtype=float, shape=tensor.tensor_shape).node_def()
    assert [dim.size for dim in placeholder.attr["shape"].shape.dim] == [3]


def test_values_in_a_field_that_the_copy_lacks_are_read(vendored):
    assert to_numpy(vendored().FromString(b"\x08\x03\x3a\x01\x07")).tolist() == 7  # DT_INT32; int_val is field 7


@pytest.mark.parametrize("values", [0.5, [0.5, 2.0]])
def test_a_copy_is_made_with_the_fields_that_it_has(vendored, values):
    array = np.array(values, np.float32)
    cls = vendored(without="float_val")
    made = from_numpy(array, cls=cls)
    assert type(made) is cls and (made.dtype, made.tensor_content) == (1, array.tobytes())
    assert list(from_numpy(array, cls=vendored(without="tensor_content")).float_val) == array.ravel().tolist()


def test_a_copy_that_cannot_hold_the_values_is_refused(vendored):
    with pytest.raises(TypeError, match="no field 'string_val', which DT_STRING needs"):
        from_numpy(["a"], cls=vendored())


@pytest.mark.parametrize(
    "changed",
    [
        {"without": "dtype", "dims": "number: 1 type: TYPE_INT64 label: LABEL_REPEATED"},  # As in ONNX.
        {"float_val": "number: 5 type: TYPE_DOUBLE label: LABEL_REPEATED"},
    ],
)
def test_another_type_of_the_same_name_is_refused(vendored, changed):
    cls = vendored(**changed)
    with pytest.raises(TypeError, match="TensorProto or a copy"):
        to_numpy(cls())
    with pytest.raises(TypeError, match="cls must be a copy"):
        from_numpy([1.0], cls=cls)
