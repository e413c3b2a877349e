"""The text of a module of gRPC stubs and servicers, and of its type stub. The names are those that grpcio generates."""

from __future__ import annotations

from dataclasses import replace

from fastproto._codegen.layout import HEADER, Layout, Module
from fastproto._codegen.source import INDENT, docstring, literal
from fastproto._codegen.stubs import Stub
from fastproto._schema.model.files import Method, Service
from fastproto._schema.model.names import method_attribute

_UNIMPLEMENTED = [
    "def _unimplemented(context):",
    "    context.set_code(_grpc.StatusCode.UNIMPLEMENTED)",
    '    context.set_details("Method not implemented!")',
    '    return NotImplementedError("Method not implemented!")',
]


def _summary(module: Module) -> str:
    return f"The gRPC services of `{module.package}`." if module.package else "gRPC services that have no package."


def _cardinality(method: Method) -> str:
    return "_".join("stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming))


def _request_name(method: Method) -> str:
    return "request_iterator" if method.client_streaming else "request"


def render_services(module: Module, layout: Layout) -> str:
    beside = '__name__.rpartition(".")[0]' if module.package else '__name__.rpartition("_grpc")[0]'
    lines = [
        *HEADER,
        *docstring(_summary(module), ""),
        "",
        "from types import GenericAlias as _GenericAlias",
        "",
        "import grpc as _grpc",
    ]
    lines += ["from fastproto._schema import stable as _proto", "", f"_type = _proto.types_of({beside})"]
    lines += ["", "", *_UNIMPLEMENTED]
    for name, service in sorted(module.services.items()):
        for part in (_client, _servicer, _adder):
            lines += ["", "", *part(name, service, layout.catalog.comments)]
    return "\n".join([*lines, ""])


def _client(name: str, service: Service, comments: dict[str, str]) -> list[str]:
    lines = [f"class {service.name}Stub:", *docstring(comments.get(name) or f"A client of `{name}`.", INDENT), ""]
    lines += ["    __class_getitem__ = classmethod(_GenericAlias)", "", "    def __init__(self, channel):"]
    for method in service.methods:
        lines += [
            f"        self.{method_attribute(method.name)} = channel.{_cardinality(method)}(",
            f"            {literal(f'/{name}/{method.name}')},",
            f"            request_serializer=_type({literal(method.input)}).SerializeToString,",
            f"            response_deserializer=_type({literal(method.output)}).FromString,",
            "        )",
        ]
    return lines if service.methods else [*lines, "        pass"]


def _servicer(name: str, service: Service, comments: dict[str, str]) -> list[str]:
    lines = [f"class {service.name}Servicer:", *docstring(comments.get(name) or f"A server of `{name}`.", INDENT)]
    for method in service.methods:
        lines += ["", f"    def {method_attribute(method.name)}(self, {_request_name(method)}, context):"]
        lines += [
            *docstring(comments.get(f"{name}.{method.name}", ""), 2 * INDENT),
            "        raise _unimplemented(context)",
        ]
    return lines


def _adder(name: str, service: Service, comments: dict[str, str]) -> list[str]:
    lines = [f"def add_{service.name}Servicer_to_server(servicer, server):", "    handlers = {"]
    for method in service.methods:
        lines += [
            f"        {literal(method.name)}: _grpc.{_cardinality(method)}_rpc_method_handler(",
            f"            servicer.{method_attribute(method.name)},",
            f"            request_deserializer=_type({literal(method.input)}).FromString,",
            f"            response_serializer=_type({literal(method.output)}).SerializeToString,",
            "        ),",
        ]
    handler = f"_grpc.method_handlers_generic_handler({literal(name)}, handlers)"
    return [*lines, "    }", f"    server.add_generic_rpc_handlers(({handler},))"]


class ServicesStub(Stub):
    """It lies beside the module's own stub, and imports every message, also from that one."""

    def __init__(self, module: Module, layout: Layout) -> None:
        super().__init__(replace(module, definitions={}), layout)
        self._services = dict(sorted(module.services.items()))
        self._taken |= {method_attribute(each.name) for service in self._services.values() for each in service.methods}

    def render(self) -> str:
        body = []
        for name, service in self._services.items():
            body += ["", f"class {service.name}Stub({self._rpc('Stub')}[{self._rpc('ChannelT')}]):"]
            body += self._members(name, [(each, self._call(each)) for each in service.methods], INDENT)
            body += ["", f"class {service.name}Servicer:"]
            body += self._members(name, [(each, self._handler(each)) for each in service.methods], 2 * INDENT)
            parameters = f"servicer: {service.name}Servicer, server: {self._rpc('Server')}"
            body += ["", f"def add_{service.name}Servicer_to_server({parameters}) -> None: ..."]
        return self._file(_summary(self._module), body)

    def _rpc(self, name: str) -> str:
        return self._hint(name, "service_hints")

    def _members(self, name: str, members: list[tuple[Method, str]], comment_indent: str) -> list[str]:
        lines = self._comment(name, INDENT)
        for method, line in members:
            comment = self._comment(f"{name}.{method.name}", comment_indent)
            lines += [INDENT + line + " ..." * (line.endswith(":") and not comment), *comment]
        return lines or [INDENT + "..."]

    def _call(self, method: Method) -> str:
        request, response = self._reference(method.input), self._reference(method.output)
        sent = f"{self._rpc('Requests')}[{request}]" if method.client_streaming else request
        kind = self._rpc("StreamMethod" if method.server_streaming else "UnaryMethod")
        return f"{method_attribute(method.name)}: {kind}[{sent}, {response}, {self._rpc('ChannelT')}]"

    def _handler(self, method: Method) -> str:
        request, response = self._reference(method.input), self._reference(method.output)
        received = f"{self._rpc('RequestStream')}[{request}]" if method.client_streaming else request
        result = f"{self._rpc('Responses' if method.server_streaming else 'Response')}[{response}]"
        parameters = f"self, {_request_name(method)}: {received}, context: {self._rpc('Context')}, /"
        return f"def {method_attribute(method.name)}({parameters}) -> {result}:"
