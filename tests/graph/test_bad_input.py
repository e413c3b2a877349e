"""Bad input fails at `build`, names the op and the argument, and leaves the graph unchanged."""

import re

import pytest

from fastproto.graph import Scope, ops
from fastproto.schemas.tensorflow import FunctionDef, TensorProto

SHORT = TensorProto(dtype="DT_FLOAT", tensor_shape={"dim": [{"size": 2}]}, tensor_content=b"1234")
HUGE = TensorProto(dtype="DT_FLOAT", tensor_shape={"dim": [{"size": 2**40}]})
NAMES = {"SHORT": SHORT, "HUGE": HUGE, "FunctionDef": FunctionDef, "ops": ops}

# In the calls, `s` is the scope; `f`, `i` and `t` are a float, an int and a string; `alien` is of another graph.
BAD_VALUES = {
    "ops.Placeholder().build(s)": "Placeholder: attribute 'dtype' is not set",
    "ops.variable_v2(s, dtype=float)": "VariableV2: attribute 'shape' is not set",
    "ops.sqrt(i, s)": "Sqrt: attribute 'T', from input 'x': DT_INT32 is not allowed; use one of DT_BFLOAT16",
    "ops.unique(f, s, out_idx=float)": "Unique: attribute 'out_idx': DT_FLOAT is not allowed",
    "ops.mul(f, i, s)": "Mul: input 'y' is DT_INT32, but attribute 'T' is DT_FLOAT, from input 'x'",
    "ops.Neg().T(int).build(f, s)": "Neg: input 'x' is DT_FLOAT, but attribute 'T' is DT_INT32",
    "ops.add_n([f, i], s)": "AddN: input 'inputs'[1] is DT_INT32",
    "ops.add_n([f], s, N=2)": "AddN: input 'inputs' has 1 items, but attribute 'N' is 2",
    "ops.add_n([], s)": "AddN: attribute 'N', from input 'inputs': must be at least 1, got 0",
    "ops.dynamic_stitch([i], [f, f], s)": "DynamicStitch: input 'data' has 2 items, but attribute 'N' is 1, from input",
    "ops.identity_n([f], s, T=[int])": "IdentityN: input 'input' is [DT_FLOAT], but attribute 'T' is [DT_INT32]",
    "ops.identity_n([], s)": "IdentityN: attribute 'T', from input 'input': needs at least 1 items",
    "ops.logical_not(f, s)": "LogicalNot: input 'x' must be DT_BOOL, not DT_FLOAT",
    "ops.assign(f, f, s)": "Assign: input 'ref' must be a reference",
    "ops.mul(f, alien, s)": "Mul: input 'y': 'Const' belongs to another graph",
    "ops.add_n([f, alien.output(0)], s)": "AddN: input 'inputs'[1]: 'Const' belongs to another graph",
    "ops.NoOp().add_control_input(alien).build(s)": "NoOp: control input 'Const' belongs to another graph",
    "ops.constant(1, s.with_control_dependencies([alien]))": "Const: control input 'Const' belongs to another graph",
    "ops.neg(nothing, s)": "Neg: input 'x': 'NoOp' has no outputs",
    "ops.conv2d(f, f, s, strides=[1], padding='same')": "Conv2D: attribute 'padding': 'same' is not allowed; use one",
    "ops.split(i, f, s, num_split=0)": "Split: attribute 'num_split': must be at least 1",
    "ops.split(i, f, s, num_split=2**40)": "Split: attribute 'num_split': 1099511627776 is not in 0 to",
    "ops.pack([f], s, axis=2**63)": "Pack: attribute 'axis': 9223372036854775808 does not fit",
    "ops.leaky_relu(f, s, alpha=1e39)": "LeakyRelu: attribute 'alpha'",
    "ops.placeholder(s, dtype='flot32')": "Placeholder: attribute 'dtype': 'flot32' is not a dtype; did you mean",
    "ops.placeholder(s, dtype=0)": "Placeholder: attribute 'dtype': DT_INVALID",
    "ops.placeholder(s, dtype=int, shape=[-2])": "Placeholder: attribute 'shape': the shape [-2] has the size -2",
    "ops.partitioned_call([], s, Tout=[], f=FunctionDef())": "PartitionedCall: attribute 'f': the function's signature",
    "ops.const(s, value=SHORT)": "Const: attribute 'value': tensorflow.TensorProto.tensor_content: 4 bytes",
    "ops.const(s, value=HUGE)": "Const: attribute 'value': tensorflow.TensorProto.tensor_shape: filling",
    "ops.const(s, value=SHORT, dtype=int)": "Const: attribute 'value': the tensor is DT_FLOAT, but 'dtype' is DT_INT32",
    "ops.constant(SHORT, s)": "Const: 'value': tensorflow.TensorProto.tensor_content: 4 bytes",
    "ops.constant(300, s, dtype='uint8')": "Const: 'value': 300 is out of range for DT_UINT8",
    "ops.constant([1, 2], s, shape=[3])": "Const: 'shape': 2 values, but the shape [3] holds 3",
    "ops.constant(0, s, shape=[2**20, 2**20])": "Const: 'shape': tensorflow.TensorProto.tensor_shape: filling",
    "ops.no_op(s.new_sub_scope('_a'))": "NoOp: TensorFlow refuses the name '_a/NoOp'",
    "ops.no_op(s.new_sub_scope('a').with_op_name(''))": "NoOp: TensorFlow refuses the name 'a/'",
    "ops.no_op(s.with_device('\\ud800'))": "NoOp: ",
}
BAD_TYPES = {
    "ops.neg(1.0, s)": "Neg: input 'x': expected an Output or an Operation, got float; ops.constant",
    "ops.neg([f], s)": "Neg: input 'x': expected an Output or an Operation, got list",
    "ops.add_n(f, s)": "AddN: input 'inputs': expected a list of outputs, got Operation",
    "ops.neg(f, None)": "Neg: 'scope' must be a Scope",
    "ops.Neg().build(s)": "Neg.build() missing 1 required positional argument",
    "ops.NoOp().add_control_input('x').build(s)": "NoOp: control input: expected an Operation",
    "ops.mat_mul(f, f, s, transpose=True)": "MatMul: there is no attribute 'transpose'; did you mean",
    "ops.mat_mul(f, f, s, transpose_a=1)": "MatMul: attribute 'transpose_a': expected a bool, got int",
    "ops.pack([f], s, axis=True)": "Pack: attribute 'axis': expected an int, got bool",
    "ops.pack([f], s, axis=1.0)": "Pack: attribute 'axis': expected an int, got float",
    "ops.leaky_relu(f, s, alpha='1')": "LeakyRelu: attribute 'alpha': expected a float, got str",
    "ops.string_join([t], s, separator=1)": "StringJoin: attribute 'separator': expected str or bytes",
    "ops.squeeze(f, s, squeeze_dims=1)": "Squeeze: attribute 'squeeze_dims': expected a list, got int",
    "ops.squeeze(f, s, squeeze_dims=b'1')": "Squeeze: attribute 'squeeze_dims': expected a list, got bytes",
    "ops.squeeze(f, s, squeeze_dims=iter([1]))": "Squeeze: attribute 'squeeze_dims': expected a list",
    "ops.placeholder(s, dtype=None)": "Placeholder: attribute 'dtype': expected a dtype",
    "ops.func_attr(s, f=len)": "FuncAttr: attribute 'f': expected a function's name",
    "ops.constant(1.5, s, dtype=int)": "Const: 'value': DT_INT32 cannot hold float values",
    "ops.constant(f, s)": "Const: 'value': a tensor cannot hold Operation values",
}


@pytest.mark.parametrize("call", [*BAD_VALUES, *BAD_TYPES])
def test_the_error_names_the_op_and_the_argument(scope, call):
    names = {name: ops.constant(value, scope) for name, value in {"f": 1.0, "i": 1, "t": "a"}.items()}
    names |= {"s": scope, "nothing": ops.no_op(scope), "alien": ops.constant(1.0, Scope()), **NAMES}
    before = scope.graph_def()
    error, words = (ValueError, BAD_VALUES[call]) if call in BAD_VALUES else (TypeError, BAD_TYPES[call])
    with pytest.raises(error, match="^" + re.escape(words)):
        eval(call, names)
    assert scope.graph_def() == before
    assert (ops.constant(0, scope).name, ops.no_op(scope).name) == ("Const_3", "NoOp_1")


@pytest.mark.parametrize("name", ["", "_a", "-a", "/a", "a b", "a:0", "^a", "é", "a\n", "a>", ">a", "a>_b"])
def test_a_name_that_tensorflow_refuses_fails_at_build(scope, name):
    named = scope.with_op_name(name)
    with pytest.raises(ValueError, match="NoOp: TensorFlow refuses the name"):
        ops.no_op(named)
    assert not scope.graph_def().node
