"""msgpack-RPC for any number of clients, on one thread. A client that stalls or talks nonsense holds up no other."""

import contextlib
import selectors
import socket
from collections.abc import Callable
from typing import Any

import msgpack

from uavel.errors import InputError
from uavel.server.arguments import MAX_ITEMS
from uavel.server.dispatch import Answer

MAX_MESSAGE = 2**20  # bytes in a request
MAX_CLIENTS = 64
_BACKLOG = 2**20  # bytes of unread replies, past which a client's requests wait
MAX_UNREAD = 2**28  # bytes of unread replies over all clients, past which the worst is dropped
_LIMITS = {"max_array_len": MAX_ITEMS, "max_map_len": 1000, "max_str_len": 65_536}
_BULK = ("getLidarData", "simGetImages")  # their floats travel as float32
_REPLY = 1  # a request is 0, and a notification 2

Handler = Callable[[str, list[Any], Answer], None]


class _Client:
    def __init__(self, connection: socket.socket, handler: Handler) -> None:
        self.socket, self._handler, self.unsent = connection, handler, bytearray()
        self._received = bytearray()
        self._framer = msgpack.Unpacker()  # only finds where a message ends: unpacked, its parts take 60 times the room
        self._message_began = 0
        self.has_more = False  # requests that were received, and have not had their turn

    def receive(self) -> None:
        if not (data := self.socket.recv(1 << 16)):
            raise ConnectionError
        self._framer.feed(data)
        self._received += data
        self.has_more = True

    def serve_one(self) -> None:
        try:
            self._framer.skip()
            size = self._framer.tell() - self._message_began
        except msgpack.OutOfData:
            size = 0
        if (size or len(self._received)) > MAX_MESSAGE:
            raise ValueError("the message is too large")
        self.has_more = 0 < size < len(self._received)
        if not size:
            return
        message = msgpack.unpackb(self._received[:size], unicode_errors="replace", **_LIMITS)
        del self._received[:size]
        self._message_began += size
        match message:
            case [0, int(call), str(method), list(arguments)]:
                self._handler(method, arguments, lambda error, result: self._answer(call, method, error, result))
            case [2, str(method), list(arguments)]:
                self._handler(method, arguments, lambda error, result: None)
            case _:
                raise ValueError("not msgpack-RPC")

    def flush(self) -> None:
        with contextlib.suppress(BlockingIOError):
            del self.unsent[: self.socket.send(self.unsent)]

    def _answer(self, call: int, method: str, error: str | None, result: Any) -> None:
        self.unsent += msgpack.packb([_REPLY, call, error, result], use_single_float=method in _BULK)


class Listener:
    def __init__(self, host: str, port: int, handler: Handler) -> None:
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, TypeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(
                f"backend.port: cannot listen at {host}:{port} ({reason}). Is a simulator running there?"
            ) from None
        self._socket.setblocking(False)
        self._handler, self._selector = handler, selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self.clients: dict[_Client, int] = {}  # and what each is watched for
        self.calls = 0

    def serve(self, wait: float) -> None:
        """Gives each client one turn, after waiting up to `wait` seconds for any to speak."""
        is_busy = any(client.has_more and len(client.unsent) < _BACKLOG for client in self.clients)
        ready = {key.data: events for key, events in self._selector.select(0 if is_busy else wait)}
        if None in ready:
            self._accept()
        for client in list(self.clients):
            if client not in self.clients:  # dropped in another's turn
                continue
            try:
                self._turn(client, ready.get(client, 0))
            except OSError, ValueError, TypeError, msgpack.UnpackException:
                self._drop(client)
            if client.unsent and sum(len(each.unsent) for each in self.clients) > MAX_UNREAD:
                self._drop(max(self.clients, key=lambda each: len(each.unsent)))

    def close(self) -> None:
        for client in list(self.clients):
            self._drop(client)
        self._selector.close()
        self._socket.close()

    def _turn(self, client: _Client, events: int) -> None:
        if events & selectors.EVENT_READ and not client.has_more:
            client.receive()
        if client.has_more and len(client.unsent) < _BACKLOG:
            self.calls += 1
            client.serve_one()
        if client.unsent:
            client.flush()
        watched = selectors.EVENT_WRITE * bool(client.unsent) | selectors.EVENT_READ * (len(client.unsent) < _BACKLOG)
        if watched != self.clients[client]:
            self.clients[client] = watched
            self._selector.modify(client.socket, watched, client)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            connection, _ = self._socket.accept()
            if len(self.clients) >= MAX_CLIENTS:
                connection.close()
                return
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.clients[client := _Client(connection, self._handler)] = selectors.EVENT_READ
            self._selector.register(connection, selectors.EVENT_READ, client)

    def _drop(self, client: _Client) -> None:
        del self.clients[client]
        self._selector.unregister(client.socket)
        client.socket.close()
