"""A builder class and a snake_case function for every public TensorFlow op, and `constant`.

Each is made from the op table when it is first used. `ops.pyi` declares them all.

>>> from fastproto.graph import Scope, ops
>>> scope = Scope()
>>> x = ops.Placeholder().dtype("float32").shape([None, 3]).build(scope)
>>> ops.mat_mul(x, x, scope, transpose_b=True)
<Operation 'MatMul' of type MatMul>
"""

from fastproto.graph import _builders, _specs
from fastproto.graph._constant import constant as constant


def __getattr__(name: str) -> object:
    if name == "__all__":
        return ["constant", *_specs.python_names()]
    return globals().setdefault(name, _builders.make(name))


def __dir__() -> list[str]:
    return sorted({*globals(), *_specs.python_names()})
