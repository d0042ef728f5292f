"""Bobbin shares machines between batch applications. `Client` calls its API, and `Master` runs tasks."""

from . import models
from ._client import Client
from ._master import Master, Shutdown
from ._transport import BobbinError, Refusal, Unreachable

__all__ = ["BobbinError", "Client", "Master", "Refusal", "Shutdown", "Unreachable", "models"]
