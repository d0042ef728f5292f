"""Carries a call to whichever server answers, and repeats it until one does."""

import random
import re
import ssl
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from http import HTTPStatus
from typing import Any, Self

import httpx

from ._download import download
from ._errors import BobbinError, Refusal, Unreachable
from ._trust import pin_of, pinned_ca, trusting
from ._urls import checked, split_urls

FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0
# A parked call is silent, so with another server to turn to, calls park briefly and are soon given up.
LONGEST_WAIT_MS, SILENCE = 30_000, 30.0
LONGEST_WAIT_MS_OF_SEVERAL, SILENCE_OF_SEVERAL = 500, 1.0
UNAVAILABLE = {HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT}


class Transport:
    """`url` may be several, with commas. A call that is unanswered, or gets 429 or 503, is repeated for
    `patience` seconds. It is safe to use from several threads."""

    def __init__(self, url: str, token: str, *, ca_file: str | None = None, patience: float = 30) -> None:
        if not re.fullmatch(r"[!-~]*", token):
            raise BobbinError("the token holds spaces or other characters that no token has: copy it again")
        self.urls = [checked(each) for each in split_urls(url)] or [checked(url)]
        self.token, self.ca_file, self.patience = token, ca_file, patience
        several = len(self.urls) > 1
        self.longest_wait_ms = LONGEST_WAIT_MS_OF_SEVERAL if several else LONGEST_WAIT_MS
        self._silence = SILENCE_OF_SEVERAL if several else SILENCE
        self._current = 0
        self._closed = threading.Event()
        plain = all(httpx.URL(each).scheme == "http" for each in self.urls)
        self._awaited_pin = pin_of(token)
        self._trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain or self._awaited_pin else trusting(ca_file)
        self._http = httpx.Client(
            verify=self._trust,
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
        return self._call(method, path, **parts).json()

    def _text(self, method: str, path: str, **parts: Any) -> str:
        return self._call(method, path, **parts).text

    def _empty(self, method: str, path: str, **parts: Any) -> None:
        self._call(method, path, **parts)

    def _stream(self, method: str, path: str, **parts: Any) -> Iterator[bytes]:
        call = partial(self._call, method, path, stream=True, **parts)
        return download(call(), call)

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
    ) -> httpx.Response:
        stated = {**header, "Content-Type": content_type, "Authorization": self.token and f"Bearer {self.token}"}
        # With a key, a repeated submission makes no second application.
        headers = {"Idempotency-Key": str(uuid.uuid4())} | {name: value for name, value in stated.items() if value}
        params = {name: ",".join(v) if isinstance(v, list) else v for name, v in query.items() if v is not None}
        parked = (query.get("waitMs") or (json or {}).get("waitMs") or 0) / 1000 + (query.get("seconds") or 0)

        def send(url: str, silence: float) -> httpx.Response:
            timeout = httpx.Timeout(silence, read=parked + silence)
            request = self._http.build_request(
                method, url + path, params=params, headers=headers, json=json, content=content, timeout=timeout
            )
            return self._send(request, stream)

        return self._repeat(send)

    def _repeat(self, send: Callable[[str, float], httpx.Response]) -> httpx.Response:
        silence, pause, deadline, tries = self._silence, FIRST_PAUSE, None, 0
        while True:
            at, tries = self._current, tries + 1
            try:
                return send(self.urls[at], silence)
            except (Unreachable, Refusal) as error:
                is_busy = isinstance(error, Refusal) and error.status == HTTPStatus.TOO_MANY_REQUESTS
                if isinstance(error, Unreachable) or error.status in UNAVAILABLE:
                    self._current = (at + 1) % len(self.urls)
                elif not is_busy:
                    raise
                deadline = deadline or time.monotonic() + self.patience
                if is_busy or tries % len(self.urls) == 0:  # each has had its turn
                    wait = pause * random.uniform(0.5, 1.5) + (error.retry_after if isinstance(error, Refusal) else 0)
                    left = deadline - time.monotonic()
                    if left <= 0 or self._closed.wait(min(wait, left)):
                        raise
                    pause = min(2 * pause, LONGEST_PAUSE)
                if isinstance(error.__cause__, httpx.TimeoutException | TimeoutError) and tries >= len(self.urls):
                    silence = min(2 * silence, SILENCE)  # they may all just be slow

    def _learn_ca(self, request: httpx.Request) -> None:
        url, pin = request.url, self._awaited_pin
        if not pin or url.scheme != "https":
            return
        if not (ca := pinned_ca(url.host, url.port or 443, pin, request.extensions["timeout"]["connect"])):
            raise BobbinError(
                f"cannot trust {url.netloc.decode()}: the token names another CA, so it is for another cluster"
            )
        self._trust.load_verify_locations(cadata=ca)
        self._awaited_pin = ""

    def _send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        server = request.url.netloc.decode()
        if self._closed.is_set():
            raise BobbinError("the client is closed")
        try:
            self._learn_ca(request)
            response = self._http.send(request, stream=stream)
            if response.is_success:
                request.extensions["timeout"]["read"] = None  # a stream that has begun may be silent for any time
                return response
            response.read()
        except (httpx.TransportError, OSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise BobbinError(
                    f"cannot trust {server}, so check its name, the token and BOBBIN_CA_FILE: {error}"
                ) from error
            raise Unreachable(f"cannot reach the server at {server}: {error}") from error
        raise refusal(response)


def refusal(response: httpx.Response) -> Refusal:
    status, wait = response.status_code, response.headers.get("Retry-After", "")
    problem = {"code": "", "detail": f"{response.url.netloc.decode()} answered {status} {response.reason_phrase}"}
    if response.content and response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = response.json()
    return Refusal(status, problem["code"], problem["detail"], int(wait) if wait.isdecimal() else 0)
