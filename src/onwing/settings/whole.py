"""All the settings together, and reading them from ``fleet.toml``."""

import re
import tomllib
import zoneinfo
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    StrictBool,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from onwing.errors import SettingsError
from onwing.settings.cluster import Cluster
from onwing.settings.kinds import ANY_CASE
from onwing.settings.section import Section
from onwing.settings.sections import (
    Alerts,
    Compute,
    Costs,
    Evaluation,
    Features,
    Labels,
    Moments,
    Parts,
    Reasons,
    Retraining,
    Schedule,
    Store,
    System,
    Training,
)
from onwing.settings.source import BOTH_NEEDED, Periods, Sensors, Source

SETTINGS_FILE = "fleet.toml"
# The value that `onwing init` writes where it could not decide.
TO_DO = "TO DO"


class Settings(Section):
    """Everything in ``fleet.toml``. ``docs/settings.md`` describes each key."""

    format: Literal[1] = 1
    name: str = "fleet"
    simulated: StrictBool = False
    usage_unit: Annotated[Literal["hours", "cycles"], ANY_CASE] = "hours"
    source: Source
    periods: Periods | None = None
    sensors: Sensors = Sensors()
    systems: dict[str, System] = {}
    reasons: Reasons = Reasons()
    parts: Parts = Parts()
    moments: Moments = Moments()
    features: Features = Features()
    labels: Labels = Labels()
    training: Training = Training()
    evaluation: Evaluation = Evaluation()
    costs: Costs = Costs()
    alerts: Alerts = Alerts()
    retraining: Retraining = Retraining()
    store: Store = Store()
    compute: Compute = Compute()
    cluster: Cluster | None = None
    schedule: Schedule = Schedule()

    @model_validator(mode="after")
    def _cmapss_counts_cycles(self) -> Self:
        if not self.has_calendar and self.usage_unit != "cycles":
            raise ValueError('C-MAPSS has no flight hours; set usage_unit = "cycles"')
        return self

    @model_validator(mode="after")
    def _flights_or_periods(self) -> Self:
        lacks_flights = bool(self.source.readings and not self.source.flights)
        if lacks_flights and not self.periods:
            raise ValueError(f"{BOTH_NEEDED}, unless [periods] stands in for the flights")
        if self.periods and not lacks_flights:
            raise ValueError("[periods] is for readings without flights, and this source has flights")
        return self

    @property
    def has_calendar(self) -> bool:
        """Whether times are real. C-MAPSS and N-CMAPSS have only cycle numbers, so theirs are made up."""
        return not (self.source.cmapss or self.source.ncmapss)

    @model_validator(mode="after")
    def _span_runs_forward(self) -> Self:
        start, end = self.complete_span
        if start and end and start >= end:
            raise ValueError("labels.complete_from must come before labels.complete_until")
        return self

    @property
    def complete_span(self) -> list[datetime | None]:
        """From when and until when the failure records are complete."""
        ends = {"from": self.labels.complete_from, "until": self.labels.complete_until}
        return [
            None if text is None else self.moment(text, f"labels.complete_{end}")
            for end, text in ends.items()
        ]

    def moment(self, text: str, name: str) -> datetime:
        """Read the ISO time that an option or key gives, in the fleet's zone unless it has an offset."""
        if not self.has_calendar:
            raise SettingsError(f"{name} needs real times, and C-MAPSS has only cycle numbers.")
        try:
            moment = datetime.fromisoformat(text)
            moment = moment.replace(tzinfo=moment.tzinfo or zoneinfo.ZoneInfo(self.source.timezone))
            if moment.utcoffset() != moment.replace(fold=1).utcoffset():
                raise SettingsError(
                    f"A clock change skips or repeats {name} {text!r}; give its offset from UTC."
                )
            return moment.astimezone(UTC)
        except (ValueError, OverflowError):
            raise SettingsError(
                f"{name} {text!r} is not a time such as 2026-03-01 or 2026-03-01T06:00."
            ) from None


Section.top = Settings


def load_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    if not path.is_file():
        raise SettingsError(
            f"{path} does not exist. Create a fleet with `onwing init SOURCE DIR` or `onwing demo`."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        _refuse_undecided(path, text)
        given = tomllib.loads(text)
    # The parser gives up on thousands of digits or brackets with Python's own errors.
    except (ValueError, RecursionError) as error:
        backslash = re.search("hex|escape", str(error), re.IGNORECASE)
        hint = ". Write a Windows path in 'single quotes'." if backslash else ""
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}{hint}") from None
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        # A list whose items are wrong is also reported as too short.
        problems = [e for e in error.errors() if not (e["type"] == "too_short" and e["input"])]
        raise SettingsError(f"{path}: " + "; ".join(map(_describe, problems))) from None


def _refuse_undecided(path: Path, text: str) -> None:
    lines = enumerate(text.split("\n"), start=1)
    if marked := [f"  line {n}: {line}" for n, line in lines if re.match(rf'[^#]*= *"{TO_DO}"', line)]:
        raise SettingsError("\n".join([f"{path} has lines that are still to be filled in:", *marked]))


def _describe(error: ErrorDetails) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str)) or "top level"
    if error["type"] == "value_error":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}"
    if error["type"] == "missing":
        return f"{key}: it is missing"
    in_toml_terms = {
        "tuple_type": "should be a list in [brackets]",
        "too_short": "should hold at least one value",
        "model_type": f"should be a section, [{key}]",
        "int_type": "should be a whole number",
        "bool_type": "should be true or false",
    }
    problem = in_toml_terms.get(error["type"], error["msg"].removeprefix("Input "))
    given = "it"
    with suppress(ValueError):  # Python will not print an integer of thousands of digits.
        given = repr(error["input"])
    may_be_secret = "://" in given or key.endswith(("url", "password_env", "cluster", "redis", "postgres"))
    return f"{key}: {'it' if may_be_secret else given[:200]} {problem}"
