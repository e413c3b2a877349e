"""Decode a TensorFlow graph, change a field of its nodes, and encode it again.

    python examples/edit_graph.py [GRAPH.pb [EDITED.pb]]

Without arguments it makes a small graph of its own. TensorFlow is not needed.
"""

import sys
from pathlib import Path

from fastproto.schemas.tensorflow import DataType, GraphDef, NodeDef


def small_graph() -> bytes:
    floats = {"type": DataType.DT_FLOAT}
    nodes = [
        NodeDef(name="x", op="Placeholder", attr={"dtype": floats}),
        NodeDef(name="square", op="Square", input=["x"], attr={"T": floats}),
        NodeDef(name="sum", op="AddV2", input=["x", "square"], attr={"T": floats}),
    ]
    return GraphDef(node=nodes).encode()


data = Path(sys.argv[1]).read_bytes() if len(sys.argv) > 1 else small_graph()
graph = GraphDef.decode(data)
print(f"decoded {len(graph.node)} nodes from {len(data)} bytes")

for node in graph.node:
    node.device = "/device:CPU:0"

edited = graph.encode()
print(f"moved them to the CPU, and encoded {len(edited)} bytes")
for node in GraphDef.decode(edited).node[:3]:
    print(f"  {node.name} = {node.op}({', '.join(node.input)}) on {node.device}")
if len(sys.argv) > 2:
    Path(sys.argv[2]).write_bytes(edited)
