"""The shim's end of a socket to the gate, which carries a JSON value a line."""

from __future__ import annotations

import array
import gc
import json
import os
import select
import socket
from contextlib import suppress
from typing import Any

# Bound now, because tests replace them.
_write, _exit, _dumps = os.write, os._exit, json.JSONEncoder(ensure_ascii=False).encode


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, event: str, **fields: object) -> None:
        data = (_dumps({"event": event, **fields}) + "\n").encode(errors="replace")
        while data:
            data = data[_write(self.descriptor, data) :]

    def request(self) -> dict[str, Any]:
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(self.descriptor, 1 << 14) or _exit(0)
        request: dict[str, Any] = json.loads(line)
        return request

    def fork(self) -> Channel | None:
        """Wait for a socket to arrive, and fork. The child gets that socket as its channel."""
        own = socket.socket(fileno=self.descriptor)
        # A project may have set a default time-out for all sockets.
        own.setblocking(True)
        message, extras, _, _ = own.recvmsg(1, socket.CMSG_SPACE(4))
        own.detach()
        if not message:
            _exit(0)
        descriptor = array.array("i", extras[0][2])[0]
        if os.fork():
            os.close(descriptor)
            return None
        os.setpgid(0, 0)
        os.set_inheritable(descriptor, False)
        os.close(self.descriptor)
        channel = Channel(descriptor)
        channel.send("started", pid=os.getpid())
        return channel

    def wait(self) -> None:
        """Until a socket arrives, or the gate has gone."""
        poll = select.poll()
        poll.register(self.descriptor, select.POLLIN)
        poll.poll()

    def serve(self) -> Channel:
        """Fork for each socket that arrives. Only the children return."""
        gc.freeze()
        gc.enable()
        while (channel := self.fork()) is None:
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        return channel
