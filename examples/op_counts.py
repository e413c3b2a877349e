"""Count the ops of a TensorFlow graph, those in its functions too.

python examples/op_counts.py [GRAPH.pb]
"""

import sys
from collections import Counter
from pathlib import Path

from fastproto import batch
from fastproto.schemas.tensorflow import GraphDef, NodeDef

if len(sys.argv) > 1:
    data = Path(sys.argv[1]).read_bytes()
else:
    ops = ["Placeholder", *["Const", "MatMul", "Relu"] * 2, "Const", "MatMul", "Const"]
    data = GraphDef(node=[NodeDef(name=f"node_{index}", op=op) for index, op in enumerate(ops)]).encode()

# One row, for the one graph. No node becomes a Python object.
columns = batch.to_columns(GraphDef, [data], ["node.op", "library.function.node_def.op"])
counts = Counter(columns["node.op"].tolist()[0])
for function in columns["library.function.node_def.op"].tolist()[0] or []:
    counts.update(function)

for op, count in counts.most_common(10):
    print(f"{count:6}  {op}")
