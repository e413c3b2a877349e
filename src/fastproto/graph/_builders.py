"""Make an op's builder class and its function from its definition.

Their signatures are compiled, so that Python itself binds the inputs and `help` shows their names.
Only names from the generated table reach the compiler.
"""

from __future__ import annotations

from fastproto._suggest import did_you_mean
from fastproto.graph import _nodes, _specs
from fastproto.graph._operation import Instance, Output
from fastproto.graph._specs import python_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from typing_extensions import Self

    from fastproto.graph._inference import Plan
    from fastproto.graph._operation import Operation
    from fastproto.graph._specs import Attr, Spec

_MODULE = "fastproto.graph.ops"
_LONGEST_VALUE = 120  # In a repr.


class Builder:
    """The base of every op's builder. Setters only keep their values: `build` checks them."""

    __slots__ = ("_attrs", "_controls")

    def __init__(self) -> None:
        self._attrs: dict[str, Any] = {}
        self._controls: tuple[Any, ...] = ()

    def add_control_input(self, op: Operation | Output | Instance) -> Self:
        """Make the node run after `op`, and return the builder."""
        self._controls += (op,)
        return self

    def __copy__(self) -> Self:
        builder = type(self)()
        builder._attrs, builder._controls = dict(self._attrs), self._controls
        return builder

    def __repr__(self) -> str:
        calls = [*self._attrs.items(), *(("add_control_input", control) for control in self._controls)]
        return f"{type(self).__name__}()" + "".join(f".{name}({_brief(value)})" for name, value in calls)


def _brief(value: Any) -> str:
    if isinstance(value, int) and hasattr(value, "name"):
        return f"{type(value).__name__}.{value.name}"
    text = " ".join(repr(value).split())
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def make(name: str) -> object:
    """Return the builder class or the function of this name."""
    spec = _specs.by_python_name(name)
    if spec is None:
        hint = "" if name.startswith("_") else did_you_mean(name, _alike(name))
        raise AttributeError(f"module {_MODULE!r} has no attribute {name!r}{hint}")
    return _builder(spec) if name == spec.class_name else _function(spec)


def _alike(name: str) -> list[str]:
    return [known for known in _specs.python_names() if known[0].isupper() == name[:1].isupper()]


def _compile(spec: Spec, qualname: str, signature: str, body: str, doc: str, **names: object) -> Any:
    """Return a function. `{inputs}` in its source stands for the input names, each followed by a comma."""
    inputs = "".join(f"{python_name(arg.name)}, " for arg in spec.inputs)
    name = qualname.rpartition(".")[2]
    namespace: dict[str, Any] = {"__name__": _MODULE, "_build": _nodes.build, "_spec": spec, **names}
    source = f"def {name}({signature}):\n    {body}".format(inputs=inputs)
    exec(compile(source, f"<{_MODULE}.{qualname}>", "exec"), namespace)
    function = namespace[name]
    function.__qualname__, function.__doc__ = qualname, doc
    return function


def _function(spec: Spec) -> Any:
    doc = f"Add a `{spec.op_type}` node and return its `Operation`. Attributes are keywords.\n{_describe(spec)}"
    body = "return _build(_spec, ({inputs}), scope, _attrs, ())[0]"
    return _compile(spec, spec.function_name, "{inputs}scope, **_attrs", body, doc)


def _builder(spec: Spec) -> type:
    name = spec.class_name
    fields = tuple(python_name(arg.name) for arg in spec.inputs + spec.outputs)
    instance = type(f"{name}Instance", (Instance,), {"__slots__": fields, "__module__": _MODULE})
    namespace: dict[str, Any] = {attr.name: _setter(name, attr) for attr in spec.attrs.values()}
    namespace["build"] = _compile(
        spec,
        f"{name}.build",
        "self, {inputs}scope",
        "return _build(_spec, ({inputs}), scope, self._attrs, self._controls)[0]",
        "Add the node and return its `Operation`.",
    )
    namespace["build_instance"] = _compile(
        spec,
        f"{name}.build_instance",
        "self, {inputs}scope",
        "_inputs = _kept(({inputs})); "
        "return _name(_instance(), _spec, _inputs, *_build(_spec, _inputs, scope, self._attrs, self._controls))",
        "Add the node and return an object with `op`, and each input and output by name.",
        _kept=_kept,
        _name=_name_arguments,
        _instance=instance,
    )
    doc = f"A builder of `{spec.op_type}` nodes, with a setter for each attribute.\n{_describe(spec)}"
    return type(name, (Builder,), {**namespace, "__slots__": (), "__module__": _MODULE, "__doc__": doc})


def _setter(class_name: str, attr: Attr) -> Callable[[Builder, Any], Builder]:
    name = attr.name

    def setter(self: Builder, value: Any) -> Builder:
        self._attrs[name] = value
        return self

    setter.__name__, setter.__qualname__ = name, f"{class_name}.{name}"
    setter.__doc__ = f"Set the {attr.kind} attribute `{name}`, and return the builder."
    return setter


def _kept(inputs: Sequence[Any]) -> list[Any]:
    """Return the inputs with iterators as lists, since they are read twice."""
    return [list(value) if hasattr(value, "__next__") else value for value in inputs]


def _name_arguments(instance: Instance, spec: Spec, inputs: list[Any], operation: Operation, plan: Plan) -> Instance:
    instance.op = operation
    values: list[Output | list[Output]] = [
        [_as_output(item) for item in value] if arg.is_list else _as_output(value)
        for arg, value in zip(spec.inputs, inputs, strict=True)
    ]
    outputs, start = operation.outputs, 0
    for arg, count in zip(spec.outputs, plan.counts, strict=True):
        values.append(outputs[start : start + count] if arg.is_list else outputs[start])
        start += count
    for name, value in zip(instance.__slots__, values, strict=True):
        setattr(instance, name, value)
    return instance


def _as_output(value: Operation | Output | Instance) -> Output:
    return value if isinstance(value, Output) else Output(value.op if isinstance(value, Instance) else value)


def _describe(spec: Spec) -> str:
    lines = []
    for title, args in (("Inputs", spec.inputs), ("Outputs", spec.outputs)):
        if args:
            lines.append(f"{title}: " + ", ".join(python_name(arg.name) + " (list)" * arg.is_list for arg in args))
    if spec.attrs:
        lines.append("Attributes: " + ", ".join(f"{name} ({attr.kind})" for name, attr in spec.attrs.items()))
    return "".join(f"\n{line}" for line in lines)
