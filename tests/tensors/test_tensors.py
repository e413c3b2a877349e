import struct
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from fastproto import DecodeError
from fastproto.schemas.tensorflow import DataType, NodeDef, ResourceHandleProto, TensorProto, VariantTensorDataProto
from fastproto.tensors import from_numpy, to_numpy
from tests.support import SANITIZED, run_python

PLAIN = ["bool", "float16", "float32", "float64", "complex64", "complex128"]
PLAIN += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
EXTRA = ["bfloat16", "float4_e2m1fn", "int2", "int4", "uint2", "uint4"]
EXTRA += [f"float8_{form}" for form in ("e5m2", "e5m2fnuz", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz")]


def numpy_type(name):
    """Return the NumPy type of a name, or skip the test if it comes from a missing ml_dtypes."""
    return getattr(pytest.importorskip("ml_dtypes"), name) if name in EXTRA else name


def tensor(dtype, shape, **fields):
    return TensorProto(dtype=f"DT_{dtype}", tensor_shape={"dim": [{"size": size} for size in shape]}, **fields)


def test_every_tensor_of_the_corpus_equals_its_array(shared):
    pytest.importorskip("ml_dtypes")
    paths = sorted((shared / "corpus" / "tensors").glob("*.binpb"))
    assert len(paths) >= 58
    for path in paths:
        expected = np.load(path.with_suffix(".npy"))
        found = to_numpy(TensorProto.decode(path.read_bytes()))
        for array in (found, to_numpy(from_numpy(found))):
            assert array.shape == expected.shape, path.name
            if expected.dtype.kind == "S":
                assert array.tolist() == expected.tolist(), path.name
            else:  # A .npy file holds the types of ml_dtypes as their bits.
                assert path.name.startswith(array.dtype.name + "_"), path.name
                assert array.tobytes() == expected.tobytes(), path.name


@given(hnp.arrays(st.sampled_from(PLAIN), hnp.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_arrays_survive_a_round_trip(array):
    found = to_numpy(TensorProto.decode(from_numpy(array).encode()))
    assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("name", PLAIN + EXTRA)
@pytest.mark.parametrize("values", [1, [0, 1, 1], [[], []]])
def test_lists_and_arrays_give_the_same_tensor(name, values):
    array = np.array(values).astype(numpy_type(name))
    made = from_numpy(array.tolist(), name)
    assert made == from_numpy(array)
    found = to_numpy(made)
    assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.float32(1.5), tensor("FLOAT", [], float_val=[1.5])),
        (1.5, tensor("DOUBLE", [], double_val=[1.5])),
        ([2**63], tensor("UINT64", [1], uint64_val=[2**63])),
        (np.float16(1), tensor("HALF", [], half_val=[0x3C00])),
        (np.array([1, 2], ">i2"), tensor("INT16", [2], tensor_content=b"\1\0\2\0")),
        (np.array([[1, 2], [3, 4]], "i1").T, tensor("INT8", [2, 2], tensor_content=b"\1\3\2\4")),
        (np.array([(-1,)], [("qint8", "i1")]), tensor("QINT8", [1], int_val=[-1])),
        (np.array([1 + 2j], "c8"), tensor("COMPLEX64", [1], scomplex_val=[1, 2])),
        ([np.int8(1), np.int8(2)], tensor("INT8", [2], tensor_content=b"\1\2")),
        (np.array(["é", ""]), tensor("STRING", [2], string_val=[b"\xc3\xa9", b""])),
        ([b"a\0", "b"], tensor("STRING", [2], string_val=[b"a\0", b"b"])),
        (np.array([], object), tensor("STRING", [0])),
    ],
)
def test_values_are_stored_in_their_field(array, expected):
    assert from_numpy(array) == expected


def test_integers_below_a_byte_keep_their_sign():
    proto = tensor("INT4", [2], int_val=[-8, 7])
    assert from_numpy(np.array([-8, 7], numpy_type("int4"))) == proto
    assert to_numpy(proto).astype(int).tolist() == [-8, 7]


def test_content_is_viewed_without_a_copy():
    proto = tensor("FLOAT", [2, 1], tensor_content=struct.pack("<2f", 1, 2))
    array = to_numpy(proto)
    assert array.tolist() == [[1], [2]]
    assert np.shares_memory(array, np.frombuffer(proto.tensor_content, np.uint8))
    assert not array.flags.writeable


def test_listed_values_are_the_callers_to_change():
    proto = tensor("FLOAT", [2], float_val=[1, 2])
    to_numpy(proto)[0] = 9
    assert list(proto.float_val) == [1, 2]


@pytest.mark.parametrize(
    ("proto", "expected"),
    [
        (tensor("INT32", [2, 2], int_val=[1, 2]), [[1, 2], [2, 2]]),
        (tensor("INT32", [2]), [0, 0]),
        (tensor("INT32", [0], int_val=[7]), []),
        (TensorProto(dtype="DT_BOOL", bool_val=[True]), True),
        (tensor("COMPLEX128", [2], dcomplex_val=[1, 2]), [1 + 2j, 1 + 2j]),
        (tensor("QUINT8", [2], int_val=[255]), [255, 255]),
        (tensor("STRING", [2]), [b"", b""]),
        (tensor("STRING", [0]), []),
        (tensor("STRING", [3], string_val=[b"a", b"b\0"]), [b"a", b"b\0", b"b\0"]),
        (tensor("STRING", [3], tensor_content=b"\2\0\x80\1ab" + b"c" * 128), [b"ab", b"", b"c" * 128]),
        (tensor("RESOURCE", [1], tensor_content=b"\3\x1a\1v"), [ResourceHandleProto(name="v")]),
    ],
)
def test_every_stored_form_is_read(proto, expected):
    assert to_numpy(proto).tolist() == expected


@pytest.mark.parametrize(
    ("message", "dtype"),
    [
        (ResourceHandleProto(name="v"), DataType.DT_RESOURCE),
        (VariantTensorDataProto(type_name="t"), DataType.DT_VARIANT),
    ],
)
def test_resources_and_variants_are_arrays_of_messages(message, dtype):
    proto = from_numpy([message])
    array = to_numpy(proto)
    assert (proto.dtype, array.tolist()) == (dtype, [message])
    assert from_numpy(array) == proto
    array[0].clear()
    assert to_numpy(proto).tolist() == [message]


@pytest.mark.parametrize(
    ("proto", "words"),
    [
        (tensor("FLOAT", [3], tensor_content=bytes(8)), r"tensor_content: 8 bytes, but the shape \[3\] .* needs 12"),
        (tensor("FLOAT", [1], tensor_content=bytes(5)), "tensor_content: 5 bytes"),
        (tensor("FLOAT", [2**40], tensor_content=bytes(4)), "tensor_content: 4 bytes"),
        (tensor("FLOAT", [2], float_val=[1, 2, 3]), r"float_val: 3 values, but the shape \[2\] holds 2"),
        (tensor("FLOAT", [2], int_val=[1, 2]), "int_val: the values of DT_FLOAT belong in float_val"),
        (tensor("FLOAT", [-1]), "tensor_shape: .* the size -1"),
        (tensor("FLOAT", [2**32, 2**32]), "tensor_shape: .* elements"),
        (tensor("FLOAT", [1] * 255), "tensor_shape: .* at most 254 dimensions"),
        (tensor("FLOAT", [1] * 100), "tensor_shape: NumPy cannot hold"),
        (tensor("FLOAT", [0, 2**62, 2**62]), "tensor_shape: NumPy cannot hold"),
        (TensorProto(dtype="DT_FLOAT", tensor_shape={"unknown_rank": True}), "rank is unknown"),
        (TensorProto(), "dtype: DT_INVALID"),
        (TensorProto(dtype=77), "dtype: 77"),
        (tensor("FLOAT_REF", []), "dtype: DT_FLOAT_REF"),
        (tensor("COMPLEX64", [2], scomplex_val=[1, 2, 3]), "no imaginary part"),
        (tensor("UINT8", [1], int_val=[256]), "int_val: 256 is out of range for DT_UINT8"),
        (tensor("INT8", [1], int_val=[-129]), "int_val: -129 is out of range for DT_INT8"),
        (tensor("HALF", [1], half_val=[65536]), "half_val: 65536 is out of range"),
        (tensor("BOOL", [1], tensor_content=b"\2"), "neither 0 nor 1"),
        (tensor("STRING", [1], tensor_content=b"\5ab"), "not 1 lengths"),
        (tensor("STRING", [2], tensor_content=b"\x80\x80"), "not 2 lengths"),
        (tensor("STRING", [2**40], tensor_content=b"\0"), "lengths"),
        (tensor("RESOURCE", [1], tensor_content=b"\1\xff"), "tensor_content: .*ResourceHandleProto"),
    ],
)
def test_a_tensor_that_disagrees_with_itself_is_refused(proto, words):
    with pytest.raises(DecodeError, match=words):
        to_numpy(proto)


def test_the_fill_limit_can_be_moved_and_binds_only_fills():
    with pytest.raises(DecodeError, match="takes 400 bytes, more than max_fill_bytes=399"):
        to_numpy(tensor("FLOAT", [100], float_val=[1]), max_fill_bytes=399)
    assert to_numpy(tensor("FLOAT", [100], float_val=[1]), max_fill_bytes=400).sum() == 100
    assert to_numpy(from_numpy(np.ones(100)), max_fill_bytes=0).sum() == 100
    with pytest.raises(DecodeError, match=f"max_fill_bytes={2**28}"):
        to_numpy(tensor("INT8", [2**28 + 1]))


@pytest.mark.skipif(sys.platform != "linux" or SANITIZED, reason="needs a limit on the address space")
def test_a_huge_shape_is_refused_before_anything_is_allocated():
    source = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        from fastproto.graph import Scope, ops
        from fastproto.schemas.tensorflow import TensorProto
        from fastproto.tensors import to_numpy
        for dtype in ("DT_FLOAT", "DT_STRING", "DT_VARIANT", "DT_BFLOAT16"):
            for use in (to_numpy, lambda tensor: ops.constant(tensor, Scope())):
                try:
                    use(TensorProto(dtype=dtype, tensor_shape={"dim": [{"size": 2**20}] * 2}))
                except ValueError as error:
                    print(error)
    """
    assert run_python(source).count("max_fill_bytes") == 8


@pytest.mark.parametrize("wrap", [list, np.array])
@pytest.mark.parametrize(
    ("values", "dtype", "error"),
    [
        ([1.5], "int32", TypeError),
        ([True], "float32", TypeError),
        ([1], "bool", TypeError),
        ([1j], "float64", TypeError),
        (["1"], "int32", TypeError),
        ([1], "string", TypeError),
        ([1], "resource", TypeError),
        ([None], None, TypeError),
        ([NodeDef()], None, TypeError),
        ([0, 128], "int8", ValueError),
        ([-1], "uint64", ValueError),
        ([8], "int4", ValueError),
        ([2**64], None, ValueError),
        ([1e39], "float32", ValueError),
        ([1e39j], "complex64", ValueError),
        ([70000], "float16", ValueError),
        ([7.0], "float4_e2m1fn", ValueError),
        ([1], "float33", ValueError),
    ],
)
def test_values_that_would_change_are_refused(wrap, values, dtype, error):
    numpy_type(dtype)
    with pytest.raises(error):
        from_numpy(wrap(values), dtype)


def test_what_is_not_rectangular_or_not_a_tensor_is_refused():
    loop = []
    loop += [loop, loop]
    for value, words in [([[1], [1, 2]], "differ in length"), ([1, [2]], "both lists"), ([loop], "nested")]:
        with pytest.raises(ValueError, match=words):
            from_numpy(value)
    for value in ([1, "a"], [np.int8(1), "a"], np.array(["2020"], "datetime64[Y]"), {1: 2}):
        with pytest.raises(TypeError):
            from_numpy(value)
    with pytest.raises(TypeError, match="expected a fastproto TensorProto"):
        to_numpy(b"")


def test_infinities_and_conversions_between_small_floats_are_kept():
    array = np.array([np.inf, -1.5], numpy_type("float8_e5m2"))
    for dtype in ("bfloat16", "float16", "complex64"):
        assert to_numpy(from_numpy(array, dtype)).tolist() == [np.inf, -1.5]


def test_a_missing_ml_dtypes_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(ImportError, match="DT_BFLOAT16 needs a recent ml_dtypes"):
        to_numpy(tensor("BFLOAT16", [1]))
    assert to_numpy(tensor("HALF", [1], half_val=[0x3C00])).tolist() == [1]
