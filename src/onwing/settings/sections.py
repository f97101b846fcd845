"""The settings of parts, features, training and advice."""

import re
from typing import Annotated, Any

from pydantic import (
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    field_validator,
)

from onwing.settings.kinds import (
    Count,
    Duration,
    Horizon,
    Moment,
    Notice,
    Price,
    Span,
    microseconds,
)
from onwing.settings.section import Section

WHOLE_FLIGHT = "flight"


class Parts(Section):
    start_new: StrictBool = False
    repair_window: Duration = "3d"


class System(Section):
    """One ``[systems.NAME]``. ``sensors`` is None where the system's models may take any.

    ``positions`` holds each position's sensors by their common names. Given as a list, each is a
    pattern whose ``*`` stands for that name, and is its own key here.
    """

    ata: str | None = None
    aliases: tuple[str, ...] = ()
    sensors: tuple[str, ...] | None = None
    positions: dict[str, dict[str, str]] = {}

    @field_validator("ata", mode="before")
    @classmethod
    def _chapter(cls, given: Any) -> str:
        if not (isinstance(given, str) and re.fullmatch(r"[0-9]{2}(-[0-9]{2}){0,2}", given)):
            raise ValueError(f'{given!r} should be an ATA chapter in quotes, such as "05" or "36-11"')
        return given

    @field_validator("positions", mode="before")
    @classmethod
    def _by_common_name(cls, given: Any) -> Any:
        if isinstance(given, list):
            given = {str(position): {} for position in given}
        if not isinstance(given, dict) or not all(map(str.strip, given)):
            raise ValueError('should name the positions, as ["1", "2"] or { 1 = ["*_1"], 2 = ["*_2"] } do')
        positions = {}
        for position, own in given.items():
            patterns = [own] if isinstance(own, str) else own
            if isinstance(patterns, list) and all(str(text).count("*") == 1 for text in patterns):
                own = {str(text): text for text in patterns}
            if not isinstance(own, dict):
                raise ValueError(
                    f'{position!r} should have patterns with one * for the common name, such as ["*_1"], '
                    'or a table such as { egt = "egt_1" }'
                )
            positions[position] = own
        return positions


class Reasons(Section):
    """What each reason for a removal means."""

    failure: tuple[str, ...] = ()
    scheduled: tuple[str, ...] = ()
    no_fault_found: tuple[str, ...] = ()
    other: tuple[str, ...] = ()
    count_no_fault_found: StrictBool = False

    @property
    def give_failures(self) -> bool:
        """Whether removals are a source of failures."""
        return bool(self.failure or (self.count_no_fault_found and self.no_fault_found))


class Moments(Section):
    resolutions: tuple[str, ...] = ("5m", "15m", "1h", WHOLE_FLIGHT)
    trailing: tuple[Annotated[Span, Field(ge=2)], ...] = (5, 20)

    @field_validator("resolutions")
    @classmethod
    def _finest_first(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        # "60m" and "1h" are one resolution, under the name that comes first.
        lengths = {microseconds(name): name for name in reversed(names) if name.lower() != WHOLE_FLIGHT}
        return (*(lengths[length] for length in sorted(lengths)), WHOLE_FLIGHT)

    @field_validator("trailing")
    @classmethod
    def _ascending(cls, spans: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(spans)))


class Features(Section):
    code_windows: tuple[Span, ...] = (1, 5, 20)
    code_memory: Horizon = 50
    max_codes: Count = Field(default=200, ge=0)


class Labels(Section):
    horizons: tuple[Horizon, ...] = Field(default=(20, 50), min_length=1)
    life_cap: StrictFloat | None = Field(default=None, gt=0, le=1e6)
    complete_from: Moment | None = None
    complete_until: Moment | None = None

    @field_validator("horizons")
    @classmethod
    def _ascending(cls, horizons: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(horizons)))


class Training(Section):
    seed: StrictInt = Field(default=0, ge=0, lt=2**31)
    folds: Count = Field(default=10, ge=3)
    confidence: StrictFloat = Field(default=0.9, gt=0, lt=1)
    max_leaves: StrictInt = Field(default=32, ge=2, le=256)
    max_inputs: Count = Field(default=16, ge=1)
    choose_resolution: StrictBool = True


class Evaluation(Section):
    repeats: StrictInt = Field(default=10, ge=1, le=100)


class Costs(Section):
    """A key that ends in ``_of`` holds single systems' own values."""

    failure: Price | None = None
    removal: Price | None = None
    failure_of: dict[str, Price] = {}
    removal_of: dict[str, Price] = {}


class Alerts(Section):
    notice: Notice = 10.0
    notice_of: dict[str, Notice] = {}
    stale_after: Duration = "7d"
    webhook: str | None = Field(default=None, repr=False)
    webhook_env: str | None = None

    @field_validator("webhook")
    @classmethod
    def _address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://\S+", url):
            raise ValueError("it should be an address that starts with https:// or http://")
        return url


class Retraining(Section):
    max_age_days: StrictInt = Field(default=30, ge=1, le=36_500)


class Store(Section):
    keep_as_of: Count = Field(default=10, ge=1)


class Compute(Section):
    memory_gb: StrictFloat = Field(default=4.0, ge=2, le=100_000)


class Schedule(Section):
    cron: str = "0 2 * * *"
