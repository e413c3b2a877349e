"""The migration guide's way to hand a graph to TensorFlow, and to take one back."""

from fastproto.schemas.tensorflow import GraphDef, NodeDef
from tests import support


def test_a_graph_crosses_over_and_back():
    node = NodeDef(name="x", op="Placeholder", attr={"dtype": {"type": "DT_FLOAT"}})
    names = {"graph": GraphDef(node=[node])}
    exec(support.guide_snippet("migration.md", "import tensorflow"), names)
    assert names["imported"].get_operation_by_name("x").type == "Placeholder"
    assert names["ours"].node[0].attr["dtype"] == node.attr["dtype"]
