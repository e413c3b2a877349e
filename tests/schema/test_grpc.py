"""A real server and client on loopback, with Google's classes at the other end."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.schema.samples import sample, upb_class

grpc = pytest.importorskip("grpc")


@pytest.mark.parametrize("our_end", ["server", "client"])
def test_grpc_exchanges_our_messages_with_googles(our_end):
    ours, theirs = ((find("shop.Order"), find("shop.money.Price")) for find in (sample().get, upb_class))
    (server_order, server_price), (order, price) = (ours, theirs) if our_end == "server" else (theirs, ours)

    def total(orders, context):
        for each in orders:
            yield server_price(cents=sum(line.price.cents for line in each.lines) * each.id)

    handler = grpc.stream_stream_rpc_method_handler(total, server_order.FromString, server_price.SerializeToString)
    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool, [grpc.method_handlers_generic_handler("shop.Till", {"Total": handler})])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
                call = channel.stream_stream("/shop.Till/Total", order.SerializeToString, price.FromString)
                lines = [{"price": {"cents": -5}}, {"price": {"cents": 300}}]
                replies = list(call((order(id=index, lines=lines) for index in range(3)), timeout=30))
        finally:
            server.stop(None).wait()
    assert replies == [price(cents=0), price(cents=295), price(cents=590)]
