"""msgpack-RPC over one socket. Every wait has a deadline, and replies are matched by id."""

import contextlib
import socket
import time
from collections.abc import Callable
from typing import Any

import msgpack

_MAX_REPLY, _MAX_ITEMS = 256 * 2**20, 2**23  # bytes; and values in a list, for which room is made before they come
_PROD_SECONDS = 0.25
_QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)


class LinkError(Exception):
    """The simulator is gone, silent, or making no sense. The connection is of no further use."""


class CallError(LinkError):
    """The simulator refused a call."""


class Connection:
    def __init__(self, host: str, port: int, timeout: float) -> None:
        self.timeout, self._next_id = timeout, 0
        self._unpacker = msgpack.Unpacker(
            max_buffer_size=_MAX_REPLY, max_array_len=_MAX_ITEMS, unicode_errors="replace"
        )
        self._waiting: dict[int, str] = {}  # the method of each call not yet answered
        self._replies: dict[int, tuple[Any, Any]] = {}
        try:
            self._socket = socket.create_connection((host, port), timeout)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, UnicodeError) as error:
            raise LinkError(getattr(error, "strerror", None) or str(error)) from None

    def call(self, method: str, *arguments: Any) -> Any:
        return self.result(self.send(method, *arguments))

    def send(self, method: str, *arguments: Any) -> int:
        """Returns the id to pass to `result`."""
        call, self._next_id = self._next_id, (self._next_id + 1) % 2**32
        self._waiting[call] = method
        try:
            self._socket.sendall(msgpack.packb([0, call, method, arguments]))
        except OSError as error:
            raise LinkError(f"{method} could not be sent ({error})") from None
        return call

    def result(self, call: int, prod: Callable[[], object] | None = None) -> Any:
        """`prod` is called now and then while the answer is awaited."""
        method, deadline = self._waiting[call], time.monotonic() + self.timeout
        try:
            while call not in self._replies:
                try:
                    self._receive(min(deadline, time.monotonic() + _PROD_SECONDS) if prod else deadline)
                except TimeoutError:
                    if not prod or time.monotonic() >= deadline:
                        raise LinkError(f"{method} got no answer in {self.timeout:g} s") from None
                    prod()
        except (OSError, ValueError, TypeError, msgpack.UnpackException) as error:
            raise LinkError(f"{method} failed ({str(error) or 'not msgpack-RPC'})") from None
        del self._waiting[call]
        refusal, result = self._replies.pop(call)
        if refusal is not None:
            raise CallError(str(refusal)[:500])
        return result

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.close()

    def _receive(self, deadline: float) -> None:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        if _QUICK_ACK:  # the server leaves Nagle on, so a delayed acknowledgement would hold a reply for 40 ms
            self._socket.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
        if not (data := self._socket.recv(1 << 16)):
            raise ConnectionError("the simulator closed the connection")
        self._unpacker.feed(data)
        for _, call, refusal, result in self._unpacker:
            if call in self._waiting:
                self._replies[call] = (refusal, result)
