"""The generated table and stubs, over all ops."""

import ast
import importlib.util
import warnings
from pathlib import Path

import pytest

from fastproto.graph import Scope, ops
from fastproto.schemas.tensorflow import OpList
from tests.graph.samples import our_inputs, python_name, sample_arguments
from tests.support import ROOT

PACKAGE = Path(ops.__file__).parent


def load_generator():
    spec = importlib.util.spec_from_file_location("generate_ops", ROOT / "scripts" / "generate_ops.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def op_list(shared):
    return OpList.decode((shared / "schemas" / "ops-2.21.binpb").read_bytes())


def test_the_committed_files_are_what_the_script_makes(op_list):
    files = load_generator().render(op_list)
    assert [name for name, text in files.items() if (PACKAGE / name).read_text(encoding="utf-8") != text] == []
    assert len(files) == 2


@pytest.mark.parametrize(
    "clashing",
    [
        [{"name": "AB"}, {"name": "Ab"}],
        [{"name": "Constant"}],
        [{"name": "A", "attr": [{"name": "build", "type": "int"}]}],
        [{"name": "A", "input_arg": [{"name": "scope"}]}],
        [{"name": "A", "input_arg": [{"name": "x"}], "output_arg": [{"name": "x"}]}],
    ],
)
def test_the_script_stops_at_a_collision(clashing):
    with pytest.raises(SystemExit, match="cannot be a name"):
        load_generator().render(OpList(op=clashing))


def test_the_stubs_declare_what_the_module_has():
    tree = ast.parse((PACKAGE / "ops.pyi").read_text(encoding="utf-8"))
    declared = [node for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name[0] != "_"]
    assert sorted(["constant", *(node.name for node in declared)]) == sorted(set(ops.__all__))
    assert len(declared) == 2 * 1734
    for node in declared:
        found = getattr(ops, node.name)
        if isinstance(node, ast.ClassDef):
            assert {method.name for method in node.body} == {name for name in vars(found) if name[0] != "_"}
        else:
            code = found.__code__
            assert tuple(arg.arg for arg in node.args.args) == code.co_varnames[: code.co_argcount]


def test_every_public_op_builds_by_class_and_by_function(op_list):
    public = [op for op in op_list.op if not op.name.startswith("_")]
    functions = {name.replace("_", ""): name for name in ops.__all__ if name.islower()}
    assert len(public) == 1734
    for op in public:
        scope = Scope()
        wanted, attrs = sample_arguments(op, optional=False)
        inputs = our_inputs(wanted, scope)
        builder = getattr(ops, python_name(op.name))()
        for name, value in attrs.items():
            builder = getattr(builder, name)(value)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            instance = builder.build_instance(*inputs.values(), scope)
            operation = getattr(ops, functions[op.name.lower().replace(">", "")])(**inputs, scope=scope, **attrs)
        assert len(caught) == (2 if op.deprecation else 0)

        node, other = instance.op.node_def(), operation.node_def()
        assert (node.name, node.op, set(node.attr)) == (op.name, op.name, {attr.name for attr in op.attr})
        assert (other.name, other.input, other.attr) == (f"{op.name}_1", node.input, node.attr)
        outputs = [getattr(instance, arg.name) for arg in op.output_arg]
        flat = [item for output in outputs for item in (output if isinstance(output, list) else [output])]
        assert flat == instance.op.outputs == scope.operation(op.name).outputs
