import ipaddress
from urllib.parse import quote

import httpx

from ._errors import BobbinError


def split_urls(text: str) -> list[str]:
    return [each.strip().rstrip("/") for each in text.split(",") if each.strip()]


def segment(value: object) -> str:
    return quote(str(value), safe="")


def checked(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BobbinError(f"{url[:80]!r} is not a server's URL: write one such as https://head.example:8088")
    origin = f"{parsed.scheme}://{parsed.netloc.decode()}"
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise BobbinError(f"a server's URL has no user, query or fragment: write {origin}")
    if parsed.scheme == "http" and not is_loopback(parsed.host):
        raise BobbinError(f"{origin} would carry the token unencrypted beyond this machine: use https")
    return url


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
