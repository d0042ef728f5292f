"""Turns an operation into HTTP calls."""

import re
import threading
import uuid
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from json import JSONDecodeError
from typing import Any, Self

import httpx

from ._errors import BobbinError, Refusal, TooLargeForProxy, Unreachable
from ._replies import failure, has_type, is_success
from ._servers import Servers
from ._streams import ClusterEvents, Download, Output, PlainLog, Stream
from ._trust import Trust
from ._urls import checked, split_urls

# A parked call is silent, so with another server to turn to, calls park briefly.
LONGEST_WAIT_MS, LONGEST_WAIT_MS_OF_SEVERAL = 30_000, 500
PIECE_BYTES = 512 << 10  # within the limit on bodies that proxies commonly have


class Transport:
    """`url` may be several, with commas. A call that is unanswered, or gets 429 or 503, is repeated for
    `patience` seconds. A stream that brings nothing for `stream_silence` seconds goes on over a new connection.
    It is safe to use from several threads."""

    def __init__(
        self, url: str, token: str, *, ca_file: str | None = None, patience: float = 30, stream_silence: float = 30
    ) -> None:
        if foreign := re.search(r"[^\w.-]", token, re.ASCII):
            raise BobbinError(
                f"the token has the character {foreign[0]!a}, which no token has: "
                "copy it again, with no quotes, name or spaces"
            )
        self.urls = [checked(each) for each in split_urls(url)] or [checked(url)]
        self.token, self.ca_file, self.patience, self.stream_silence = token, ca_file, patience, stream_silence
        self.longest_wait_ms = LONGEST_WAIT_MS_OF_SEVERAL if len(self.urls) > 1 else LONGEST_WAIT_MS
        self._closed = threading.Event()
        self._servers = Servers(self.urls, self._closed)
        self._trust = Trust(self.urls, token, ca_file)
        self._http = httpx.Client(
            verify=self._trust.context,
            trust_env=False,  # a proxy has no business with a token, least of all an unencrypted one
        )

    def close(self) -> None:
        """Drop the connections, and stop repeating calls."""
        self._closed.set()
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _json(self, method: str, path: str, **parts: Any) -> Any:
        return self._call(method, path, **parts)[1]

    def _text(self, method: str, path: str, **parts: Any) -> str:
        return self._call(method, path, **parts)[0].text

    def _empty(self, method: str, path: str, **parts: Any) -> None:
        try:
            self._call(method, path, **parts)
        except TooLargeForProxy:
            if method != "PUT" or not path.startswith("/v1/files/"):
                raise
            self._upload_in_pieces(path, **parts)

    def _upload_in_pieces(self, path: str, content: bytes, content_type: str) -> None:
        upload = str(uuid.uuid4())
        for offset in range(0, len(content), PIECE_BYTES):
            piece = content[offset : offset + PIECE_BYTES]
            query = {"upload": upload, "offset": offset, "last": offset + PIECE_BYTES >= len(content)}
            self._call("PATCH", path, query=query, content=piece, content_type=content_type)

    def _stream(
        self, method: str, path: str, query: Mapping[str, Any] = {}, header: Mapping[str, str | None] = {}
    ) -> Iterator[bytes]:
        stream = self._new_stream(path, dict(query), dict(header))

        def reopen() -> httpx.Response:
            return self._call(method, path, query=stream.query, header=stream.header, stream=True)[0]

        return stream.read(reopen(), reopen)

    def _new_stream(self, path: str, query: dict[str, Any], header: dict[str, str | None]) -> Stream:
        match path.split("/")[2:]:
            case ["events"]:
                return ClusterEvents(query, header)
            case ["containers", _, "log"] if not query.get("raw"):
                return PlainLog(query, header)
            case ["containers", _, "log"]:
                return Output(query, header)
            case ["apps", _, "output"]:
                return Output(query, header, adds_up=not query.get("after"))
            case ["containers", container, "results"]:
                return Download(query, header, self._hash_of_results(container))
            case ["files", sha256]:
                return Download(query, header, sha256)
            case _:
                return Download(query, header, None)

    def _hash_of_results(self, container: str) -> str | None:
        """Return what its node stated, unless history has dropped the container."""
        try:
            sha256: str | None = self._json("GET", f"/v1/containers/{container}").get("resultsSha256")
        except Refusal as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return None
        return sha256

    def _call(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] = {},
        header: Mapping[str, str | None] = {},
        json: Any = None,
        content: bytes | None = None,
        content_type: str | None = None,
        stream: bool = False,
    ) -> tuple[httpx.Response, Any]:
        """Return the reply, and its body decoded if that is JSON."""
        stated = {**header, "Content-Type": content_type, "Authorization": self.token and f"Bearer {self.token}"}
        # With a key, a repeated submission makes no second application.
        headers = {"Idempotency-Key": str(uuid.uuid4())} | {name: value for name, value in stated.items() if value}
        params = {name: ",".join(v) if isinstance(v, list) else v for name, v in query.items() if v is not None}
        parked = (query.get("waitMs") or (json or {}).get("waitMs") or 0) / 1000 + (query.get("seconds") or 0)

        def send(url: str, silence: float) -> tuple[httpx.Response, Any]:
            timeout = httpx.Timeout(silence, read=parked + silence)
            request = self._http.build_request(
                method, url + path, params=params, headers=headers, json=json, content=content, timeout=timeout
            )
            return self._send(request, stream, parked)

        return self._servers.call(send, self.patience)

    def _send(self, request: httpx.Request, stream: bool, parked: float) -> tuple[httpx.Response, Any]:
        if self._closed.is_set():
            raise BobbinError("the client is closed")
        try:
            with self._trust.verifying(request):
                response = self._http.send(request, stream=stream)
            if is_success(response):
                request.extensions["timeout"]["read"] = parked + self.stream_silence
                # JSON is decoded here, so that a reply that a proxy has cut short is asked for again.
                return response, response.json() if not stream and has_type(response, "application/json") else None
            response.read()
        except (httpx.TransportError, OSError, JSONDecodeError, UnicodeDecodeError) as error:
            raise Unreachable(f"cannot reach the server at {request.url.netloc.decode()}: {error}") from error
        raise failure(response)
