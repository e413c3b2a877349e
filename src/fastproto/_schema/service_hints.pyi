"""The types that the generated stubs of services are written in. Users keep those, so no name here may go away.

What a call returns depends on the kind of channel that the client was given. The kinds are told apart by their methods,
so this needs no `grpc`. A checker that has no types for `grpc` still checks requests, and takes responses for `Any`.
"""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Generator, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeAlias, overload

from typing_extensions import Never, TypeVar

class SyncChannel(Protocol):
    def subscribe(self, callback: Any, /) -> object: ...

class AsyncChannel(Protocol):
    def channel_ready(self) -> Awaitable[object]: ...

ChannelT = TypeVar("ChannelT", bound=SyncChannel | AsyncChannel, covariant=True, default=Any)
_Request = TypeVar("_Request")
_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)

class Stub(Generic[ChannelT]):
    def __init__(self, channel: ChannelT) -> None: ...

class _Call:
    """`cancel`, `code`, `trailing_metadata` and the rest are grpcio's own."""

    def __getattr__(self, name: str) -> Any: ...

class Future(_Call, Generic[_T]):
    def result(self, timeout: float | None = None) -> _T: ...

class AsyncUnaryCall(_Call, Generic[_T]):
    def __await__(self) -> Generator[Any, None, _T]: ...

class SyncStreamCall(_Call, Iterator[_T]):
    def __next__(self) -> _T: ...

class AsyncStreamCall(_Call, Generic[_T]):
    def __aiter__(self) -> AsyncIterator[_T]: ...

# Only a channel of unknown kind matches `Never`. Under asyncio, requests may be left out and written to the call.
class UnaryMethod(Generic[_Request, _T, ChannelT]):
    @overload
    def __call__(self: UnaryMethod[Any, Any, Never], request: _Request = ..., *args: Any, **options: Any) -> Any: ...
    @overload
    def __call__(self: UnaryMethod[Any, Any, SyncChannel], request: _Request, *args: Any, **options: Any) -> _T: ...
    @overload
    def __call__(
        self: UnaryMethod[Any, Any, AsyncChannel], request: _Request = ..., *args: Any, **options: Any
    ) -> AsyncUnaryCall[_T]: ...
    def with_call(self, request: _Request, *args: Any, **options: Any) -> tuple[_T, Any]: ...
    def future(self, request: _Request, *args: Any, **options: Any) -> Future[_T]: ...

class StreamMethod(Generic[_Request, _T, ChannelT]):
    @overload
    def __call__(self: StreamMethod[Any, Any, Never], request: _Request = ..., *args: Any, **options: Any) -> Any: ...
    @overload
    def __call__(
        self: StreamMethod[Any, Any, SyncChannel], request: _Request, *args: Any, **options: Any
    ) -> SyncStreamCall[_T]: ...
    @overload
    def __call__(
        self: StreamMethod[Any, Any, AsyncChannel], request: _Request = ..., *args: Any, **options: Any
    ) -> AsyncStreamCall[_T]: ...

Requests: TypeAlias = Iterable[_T] | AsyncIterable[_T]

# A servicer's method may be sync or async. An override takes either half of a `RequestStream`, and either context.
class RequestStream(Iterator[_T_co], AsyncIterator[_T_co], Protocol[_T_co]): ...

Context: TypeAlias = Any
Response: TypeAlias = _T | Awaitable[_T]
Responses: TypeAlias = Iterable[_T] | AsyncIterable[_T] | Awaitable[None]

class Server(Protocol):
    def add_generic_rpc_handlers(self, handlers: Any, /) -> object: ...
