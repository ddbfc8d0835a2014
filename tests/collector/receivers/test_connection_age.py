import asyncio
from types import SimpleNamespace

import grpc

from tracesieve.collector.receivers import grpc as grpc_receiver
from tracesieve.schemas.config.ingest import LimitsConfig


def test_grpc_server_closes_connection_at_maximum_age(monkeypatch):
    monkeypatch.setattr(grpc_receiver, "MAX_CONNECTION_AGE_MS", 500)

    async def wait_for_disconnect():
        receiver = grpc_receiver.build_server(SimpleNamespace(limits=LimitsConfig()))
        port = receiver.add_insecure_port("127.0.0.1:0")
        await receiver.start()
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            await channel.channel_ready()
            await channel.wait_for_state_change(grpc.ChannelConnectivity.READY)
            state = channel.get_state()
        await receiver.stop(0)
        return state

    assert asyncio.run(asyncio.wait_for(wait_for_disconnect(), 60)) == grpc.ChannelConnectivity.IDLE
