"""Reads a streamed reply, and asks for it again when it breaks off."""

import itertools
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing

import httpx

from ._errors import BobbinError, Unreachable

MAX_FRUITLESS = 5  # replies in a row that break off at once, with nothing new
AT_ONCE = 1.0  # seconds


def download(response: httpx.Response, reopen: Callable[[], httpx.Response]) -> Iterator[bytes]:
    """Each new reply starts over, because a log has lines in place of its missing stretches, and so no offsets."""
    prefix, fruitless = Prefix(), 0
    while True:
        opened, before = time.monotonic(), prefix.size
        try:
            with closing(response):
                yield from prefix.extend(response.iter_bytes())
            return
        except httpx.TransportError as error:
            if prefix.size > before or time.monotonic() - opened > AT_ONCE:
                fruitless = 0
            if fruitless == MAX_FRUITLESS or not begins_alike(response):
                raise Unreachable(f"the reply broke off: {error}") from error
        response, fruitless = reopen(), fruitless + 1


def begins_alike(response: httpx.Response) -> bool:
    """Events start at the present, and a log's tail moves with its end."""
    is_events = response.headers.get("Content-Type", "").startswith("text/event-stream")
    return not is_events and "tail" not in response.url.params


class Prefix:
    """Stands for the bytes that the reader has had."""

    def __init__(self) -> None:
        self.size = self._sum = 0

    def extend(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield what follows the prefix, in chunks that must begin with it."""
        for chunk in itertools.chain([self._skip(chunks)], chunks):
            if chunk:
                self.size, self._sum = self.size + len(chunk), zlib.crc32(chunk, self._sum)
                yield chunk

    def _skip(self, chunks: Iterator[bytes]) -> bytes:
        """Pass over the prefix, and return the rest of the chunk in which it ends."""
        left, skipped, rest = self.size, 0, b""
        while left and (chunk := next(chunks, None)) is not None:
            skipped, rest, left = zlib.crc32(chunk[:left], skipped), chunk[left:], max(0, left - len(chunk))
        if left or skipped != self._sum:
            raise BobbinError("the connection broke, and the reply no longer begins as it did: ask again")
        return rest
