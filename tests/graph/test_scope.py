import threading

import pytest

from fastproto.graph import Output, Scope, ops
from fastproto.schemas.tensorflow import DataType, FunctionDef, GraphDef, NodeDef


def names(scope):
    return [node.name for node in scope.graph_def().node]


def test_a_name_in_use_gets_the_next_free_suffix(scope):
    for name in ("NoOp_2", None, None, None, "NoOp_1", "NoOp"):
        ops.no_op(scope.with_op_name(name) if name else scope)
    assert names(scope) == ["NoOp_2", "NoOp", "NoOp_1", "NoOp_3", "NoOp_1_1", "NoOp_4"]


def test_naming_does_not_search_the_names_already_given(scope):
    class Counting(dict):
        lookups = 0

        def __contains__(self, name):
            Counting.lookups += 1
            return super().__contains__(name)

    scope._graph.nodes = Counting()
    for _ in range(500):
        ops.no_op(scope)
    assert 500 <= Counting.lookups <= 1500


def test_sub_scopes_nest_and_are_distinct(scope):
    outer = scope.new_sub_scope("a")
    for place in (outer, outer.new_sub_scope("b"), scope.new_sub_scope("a"), outer.new_sub_scope(""), scope):
        ops.no_op(place)
    assert names(scope) == ["a/NoOp", "a/b/NoOp", "a_1/NoOp", "a/NoOp_1", "NoOp"]


def test_a_derived_scope_leaves_its_parent_alone(scope):
    first = ops.no_op(scope)
    derived = scope.with_device("/device:CPU:0").with_op_name("x").with_control_dependencies([first])
    assert ops.no_op(derived).node_def() == NodeDef(name="x", op="NoOp", device="/device:CPU:0", input=["^NoOp"])
    assert ops.no_op(scope).node_def() == NodeDef(name="NoOp_1", op="NoOp")


def test_control_inputs_add_up_and_come_last_once_each(scope):
    a, b, c = (ops.constant(1, scope.with_op_name(name)) for name in "abc")
    inner = scope.with_control_dependencies([a]).with_control_dependencies(iter([b.output(0)]))
    node = ops.Neg().add_control_input(a).add_control_input(c).build(c, inner).node_def()
    assert node.input == ["c", "^a", "^b", "^c"]
    assert ops.constant(1, inner).node_def().input == ["^a", "^b"]


def test_the_producer_is_set(scope):
    assert scope.graph_def() == GraphDef(versions={"producer": 2474})
    assert Scope.from_graph_def(GraphDef()).graph_def().versions.producer == 2474


def test_results_share_nothing_with_the_graph_or_each_other(scope):
    x = ops.placeholder(scope, dtype="float32")
    ops.placeholder(scope, dtype="float32")
    before = scope.graph_def().encode()
    graph = scope.graph_def()
    graph.node[0].attr["shape"].shape.unknown_rank = False
    graph.versions.producer = 1
    x.node_def().attr["dtype"].type = "DT_BOOL"
    assert graph.node[1].attr["shape"].shape.unknown_rank
    assert scope.graph_def().encode() == before
    assert ops.placeholder(scope, dtype="float32").node_def().attr["shape"].shape.unknown_rank


def test_threads_get_distinct_names(scope):
    threads = [threading.Thread(target=lambda: [ops.no_op(scope) for _ in range(2000)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(names(scope))) == 8000


def test_a_graph_is_extended_as_a_copy():
    original = GraphDef(
        node=[{"name": "Neg", "op": "Unique", "attr": {"T": {"type": "DT_DOUBLE"}}}],
        versions={"producer": 21, "min_consumer": 12},
        library={"function": [{"signature": {"name": "f"}}]},
    )
    original.merge(b"\xf8\x07\x01")  # An unknown field.
    expected = original.clone()
    scope = Scope.from_graph_def(original)
    original.node[0].op = "Changed"
    original.library.function.clear()
    assert scope.graph_def() == expected

    unique = scope.operation("Neg")
    assert [output.dtype for output in unique.outputs] == [DataType.DT_DOUBLE, DataType.DT_INT32]
    ops.neg(unique.output(1), scope)
    expected.node.append(NodeDef(name="Neg_1", op="Neg", input=["Neg:1"], attr={"T": {"type": "DT_INT32"}}))
    assert scope.graph_def() == expected


@pytest.mark.parametrize("name", ["small_cnn_train", "resnet50_train"])
def test_every_node_of_a_real_graph_knows_its_outputs(shared, name):
    graph = GraphDef.decode((shared / "corpus" / f"{name}.graphdef.binpb").read_bytes())
    scope = Scope.from_graph_def(graph)
    assert scope.graph_def() == graph
    checked = 0
    for node in graph.node:
        if node.op in ("Identity", "Mul", "AddV2", "Reshape"):
            source, _, index = node.input[0].partition(":")
            assert scope.operation(source).output(int(index or 0)).dtype == node.attr["T"].type
            checked += 1
    assert checked > 20


def test_a_library_function_is_typed_by_its_signature():
    signature = {"name": "f", "output_arg": [{"name": "y", "type": "DT_INT64"}]}
    graph = GraphDef(node=[{"name": "call", "op": "f"}], library={"function": [{"signature": signature}]})
    assert Scope.from_graph_def(graph).operation("call").dtype == DataType.DT_INT64


@pytest.mark.parametrize("op", ["Custom", "Neg", "Neg Neg", ""])
def test_a_node_of_unknown_type_is_usable_once_the_type_is_given(op):
    scope = Scope.from_graph_def(GraphDef(node=[{"name": "x", "op": op}]))
    x = scope.operation("x").output(2)
    assert x.dtype == DataType.DT_INVALID
    with pytest.raises(ValueError, match="unknown; pick one"):
        _ = x.operation.outputs
    for build, inputs in [(ops.neg, x), (ops.identity_n, [x])]:
        with pytest.raises(ValueError, match="attribute 'T' must be set"):
            build(inputs, scope)
    assert ops.neg(x, scope, T="int64").node_def().input == ["x:2"]
    assert ops.identity_n([x], scope, T=["int64"]).dtype == DataType.DT_INT64
    assert ops.mul(x, ops.constant(1.0, scope), scope).dtype == DataType.DT_FLOAT


def test_a_function_def_joins_the_library_once(scope):
    function = FunctionDef(signature={"name": "f"})
    for _ in range(2):
        call = ops.partitioned_call([], scope, Tout=[], f=function)
    assert call.node_def().attr["f"].func.name == "f"
    before = scope.graph_def()
    assert before.library.function == [function]
    function.signature.is_stateful = True
    with pytest.raises(ValueError, match="PartitionedCall: attribute 'f': the graph has another function named 'f'"):
        ops.partitioned_call([], scope, Tout=[], f=function)
    assert scope.graph_def() == before


def test_handles_on_one_node_are_equal(scope):
    made = ops.constant(1, scope)
    found = scope.operation("Const")
    assert {made, made.output(0)} == {found, Output(found)}
    assert made != ops.constant(1, Scope())
    for index in (-1, 1):
        with pytest.raises(IndexError, match=f"no output {index}"):
            made.output(index)


def test_wrong_arguments_are_refused(scope):
    first = ops.no_op(scope)
    with pytest.raises(KeyError, match="no node named 'NoOps'; did you mean 'NoOp'"):
        scope.operation("NoOps")
    with pytest.raises(ValueError, match=r"node\[1\]: .* named 'a'"):
        Scope.from_graph_def(GraphDef(node=[{"name": "a"}, {"name": "a"}]))
    methods = [scope.new_sub_scope, scope.with_op_name, scope.with_device, scope.operation, Scope.from_graph_def]
    for method in [*methods, scope.with_control_dependencies]:
        for value in (None, first, [1]):
            with pytest.raises(TypeError):
                method(value)
