"""Where waitress's handling of a connection is changed: a full disk, and many listeners at once."""

import socket
from contextlib import suppress
from typing import Any

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

SEND_BYTES = 2**18


class _NoRoom(Error):
    code, reason = 507, "Insufficient Storage"


class _Spool(OverflowableBuffer):
    """Once the disk is full it drops the rest of the body, since a client reads no answer until it has sent it all."""

    full = False

    def append(self, data: bytes) -> None:
        try:
            if not self.full:
                super().append(data)
        except OSError:
            self.full = True
            self.close()

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class _Parser(HTTPRequestParser):
    """waitress spools a large body before the app sees it, and would answer a full disk by hanging up."""

    spool: _Spool | None = None

    def parse_header(self, header: bytes) -> None:
        super().parse_header(header)
        if self.body_rcv is not None:
            self.body_rcv.buf = self.spool = _Spool(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        count = super().received(data)
        if self.completed and self.spool is not None and self.spool.full:
            self.error = _NoRoom("The server has run out of disk space, so this was not stored.")
        return count


class Channel(HTTPChannel):
    parser_class = _Parser

    def __init__(self, server: Any, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(server, sock, *args, **kwargs)
        # Otherwise every seek reads megabytes of audio into the kernel, which the next seek throws away.
        self.sendbuf_len = SEND_BYTES
        with suppress(AttributeError, OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, SEND_BYTES)

    def writable(self) -> bool:
        """A request's thread sends for itself. The main loop would spin on its lock, and starve it of the GIL."""
        if self.requests and not self.will_close:
            return self.total_outbufs_len > self.adj.outbuf_high_watermark
        return bool(self.total_outbufs_len or self.will_close or self.close_when_flushed)
