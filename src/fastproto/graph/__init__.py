"""Write TensorFlow graphs without TensorFlow.

>>> scope = Scope()
>>> total = ops.add_v2(ops.constant(1.0, scope), ops.constant(2.0, scope), scope)
>>> [node.name for node in scope.graph_def().node]
['Const', 'Const_1', 'AddV2']
"""

from fastproto.graph import ops
from fastproto.graph._operation import Operation, Output
from fastproto.graph._scope import Scope

__all__ = ["Operation", "Output", "Scope", "ops"]
