"""The settings of a fleet that runs on several machines."""

import re

from pydantic import Field, StrictInt, field_validator

from onwing.settings.kinds import Duration, microseconds
from onwing.settings.section import Section

REDIS_PASSWORD, HISTORY_PASSWORD = "ONWING_REDIS_PASSWORD", "ONWING_HISTORY_PASSWORD"

_HOLDS_PASSWORD = "it holds a password. Take that out, and set it in the environment variable {}"
_REDIS = r"redis(s)?://([\w.-]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\d*)?(?(1)(\?ssl_ca_certs=[^&@]+)?)"


class Cluster(Section):
    redis: str
    postgres: str
    systems_at_once: StrictInt = Field(default=8, ge=1, le=64)
    blocks_per_step: StrictInt = Field(default=16, ge=1)
    patience: Duration = "30s"

    @property
    def patience_seconds(self) -> float:
        return microseconds(self.patience) / 1e6

    @field_validator("redis")
    @classmethod
    def _redis_url(cls, text: str) -> str:
        if re.search(r"//.*:.*@|password=", text):
            raise ValueError(_HOLDS_PASSWORD.format(REDIS_PASSWORD))
        if not re.fullmatch(_REDIS, text.strip()):
            raise ValueError("it is not a URL such as redis://host:6379/0, or rediss://host:6379/0 for TLS")
        return text.strip()

    @field_validator("postgres")
    @classmethod
    def _postgres_url(cls, text: str) -> str:
        from onwing.settings.urls import parse_url  # SQLAlchemy is slow to import.

        if not re.match(r"postgres(ql)?(\+\w+)?://", text.strip()):
            raise ValueError("it is not a URL such as postgresql://user@host/database")
        if parse_url(text).password:
            raise ValueError(_HOLDS_PASSWORD.format(HISTORY_PASSWORD))
        return text

    @field_validator("patience")
    @classmethod
    def _several_heartbeats(cls, text: str) -> str:
        if microseconds(text) < 5_000_000:
            raise ValueError(f"{text!r} should be at least '5s'")
        return text
