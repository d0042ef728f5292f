import json
import os
import sys
from pathlib import Path
from typing import Self

from . import models
from ._errors import BobbinError
from ._operations import Operations
from ._urls import split_urls


class Client(Operations):
    """Has a method for each operation of the contract. Bodies and replies are plain dictionaries, typed in `models`."""

    @classmethod
    def from_environment(cls) -> Self:
        """Use BOBBIN_URL, BOBBIN_TOKEN or BOBBIN_TOKEN_FILE, and BOBBIN_CA_FILE. What `bobbin login` or
        `bobbin dev` saved supplies what these leave out, but its token goes only to its own servers."""
        url, ca_file = os.getenv("BOBBIN_URL", "").strip(), os.getenv("BOBBIN_CA_FILE")
        token = os.getenv("BOBBIN_TOKEN", "").strip()
        if not token and (file := os.getenv("BOBBIN_TOKEN_FILE")):
            token = read_token(file)
        if not (url and token):
            saved = saved_login()
            if not saved or not set(split_urls(url)) <= set(split_urls(saved["url"])):
                raise BobbinError(
                    "no server and token are known: use `bobbin login`, or set BOBBIN_URL and BOBBIN_TOKEN"
                )
            url, token, ca_file = url or saved["url"], token or saved["token"], ca_file or saved.get("caFile")
        return cls(url, token, ca_file=ca_file or None)

    def await_settled(self, app_id: models.AppID) -> models.App:
        """Return an application once it has ended, its processes are gone and its logs are complete."""
        while not (app := self.get_app(app_id, wait_ms=self.longest_wait_ms))["settled"]:
            pass
        return app


def read_token(file: str) -> str:
    return Path(file).read_text(encoding="utf-8-sig", errors="replace").strip()


def saved_login() -> dict[str, str]:
    own = {"darwin": "~/Library/Application Support", "win32": os.getenv("APPDATA")}.get(sys.platform)
    path = Path(own or os.getenv("XDG_CONFIG_HOME") or "~/.config", "bobbin", "login.json").expanduser()
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
