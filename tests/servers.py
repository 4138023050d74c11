"""Servers of our own on loopback: `uavel serve` in a thread, and a proxy that meddles with the calls through it."""

import contextlib
import math
import socket
import subprocess
import sys
import threading

import msgpack

from tests.conftest import make_env
from uavel.config.loading import load_config
from uavel.server.serving import Serving

# For tests that count hits, or look behind: the default pattern is free to change.
ALL_ROUND = "lidar={range: 10, fov_deg: 360, azimuths: 48, channels: 5, elevation_deg: [-24, 24]}"
SENSORS = "sensors.read=[depth, color, imu, gps, barometer, magnetometer]"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(*overrides, config="config", port=None):
    port = port or free_port()
    server, stop = Serving(load_config(config, [*overrides, f"backend.port={port}"]), False), threading.Event()

    def run():
        while not stop.is_set():
            server.advance()

    server.port, thread = port, threading.Thread(target=run)
    thread.start()
    try:
        yield server
    finally:
        stop.set()
        thread.join()
        server.close()


@contextlib.contextmanager
def serving_apart(*overrides, port):
    """The real command, in a process of its own."""
    command = [sys.executable, "-m", "uavel", "serve", "display=none", f"backend.port={port}", *overrides]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            if "Serving" not in (line := server.stderr.readline()):
                raise RuntimeError(line + server.stderr.read())
            yield server
        finally:
            server.kill()


NONSENSE = (None, "nonsense", b"\0", [], {}, math.nan, math.inf, -1e300)


def spoiled(value, chance):
    """With one part, at any depth, replaced by nonsense."""
    if isinstance(value, dict | list) and value and chance.random() < 0.85:
        value, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = spoiled(value[key], chance)
        return value
    return chance.choice(NONSENSE)


def emptied(images):
    return [image | {"width": 0, "height": 0, "image_data_float": [0.0], "image_data_uint8": b""} for image in images]


class Drop(Exception):
    """Raised by a proxy's hook to cut the link."""


class Raw(bytes):
    pass


class Proxy:
    """`on_request(method, arguments)` returns the arguments to pass on; `on_reply(method, result)`, the result.

    Returning STALL swallows the message, and returning Raw sends those bytes in its place.
    """

    STALL = object()

    def __init__(self, target, on_request=lambda method, value: value, on_reply=lambda method, value: value):
        self._target, self.on_request, self.on_reply = target, on_request, on_reply
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server, methods = socket.create_connection(("127.0.0.1", self._target)), {}
                except OSError:  # it may come back
                    client.close()
                    continue
                for ends in ((client, server), (server, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=(*ends, methods), daemon=True).start()

    def _relay(self, source, target, methods):
        unpacker = msgpack.Unpacker()
        with contextlib.suppress(OSError, Drop):
            while data := source.recv(1 << 16):
                unpacker.feed(data)
                for kind, call, third, fourth in unpacker:
                    if kind == 0:
                        methods[call], fourth = third, self.on_request(third, fourth)
                    elif third is None:
                        fourth = self.on_reply(methods[call], fourth)
                    if isinstance(fourth, Raw):
                        target.sendall(fourth)
                    elif fourth is not self.STALL:
                        target.sendall(msgpack.packb([kind, call, third, fourth]))
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        source.close()


def at(server):
    return ["backend.type=airsim", f"backend.port={server.port}"]


@contextlib.contextmanager
def flying(server, *overrides, drones=1):
    _, env = make_env(*at(server), *overrides, drones=drones)
    with contextlib.closing(env.backend):
        yield env
