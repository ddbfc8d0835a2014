"""Spreads one CPU-bound computation over forked processes, which start with the caller's data and warm caches."""

import multiprocessing
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


def map_in_forks(function: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
    """Return `function` of each of `items`: of the first in this process, and of each other in a child.

    The caller must have no other threads. An item whose child fails is processed here, which raises any error.
    """
    context = multiprocessing.get_context("fork")

    def send_result(item: ItemT, reader: Connection, writer: Connection) -> None:
        reader.close()  # Otherwise the parent's exit would not end the write.
        with suppress(BaseException):  # A traceback could quote the item.
            writer.send(function(item))

    def receive_result(item: ItemT, reader: Connection) -> ResultT:
        with suppress(EOFError, OSError):
            return reader.recv()  # type: ignore[no-any-return]
        return function(item)

    with ExitStack() as exit_stack:
        readers = []
        for item in items[1:]:
            reader, writer = context.Pipe(duplex=False)
            readers.append(exit_stack.enter_context(reader))
            with writer, suppress(OSError):  # The fork can fail at a memory or process limit.
                process = context.Process(target=send_result, args=(item, reader, writer))
                process.start()
                exit_stack.callback(process.join)
                exit_stack.callback(process.kill)
        return [function(items[0]), *map(receive_result, items[1:], readers)]
