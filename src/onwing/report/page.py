"""Laying the report's content out as HTML."""

import functools
from datetime import datetime
from importlib import resources
from typing import Any

import jinja2
import polars as pl

import onwing
from onwing.advice.actions import ACTIONS, ALERTS
from onwing.backtest.advice import amount
from onwing.backtest.alerts import chance_column
from onwing.fleet import Fleet
from onwing.life.scoring import NEAR
from onwing.report import lines as worklist
from onwing.report.aircraft import aircraft_data
from onwing.report.backtest import trials_of
from onwing.report.channels import PANELS, Channels
from onwing.report.content import Content, Row
from onwing.report.life import life_of
from onwing.report.packing import chart_library, packed_json
from onwing.report.scores import LEARNER_NAMES, horizons_of
from onwing.report.study import studied, studied_life
from onwing.settings import Settings
from onwing.worklist import DISCLAIMER
from onwing.worklist.text import chance, life_in_words, life_interval, life_left

# A nightly report that is older than this has missed a night.
OLD_AFTER_HOURS = 30
REJECTS_SHOWN = 20


def render(fleet: Fleet, content: Content, now: datetime) -> str:
    settings, tables = fleet.settings, content.tables
    lines, channels = worklist.lines_of(content, settings), Channels(content, settings)
    environment, rows = _environment(settings), lines.to_dicts()
    layout: Any = environment.get_template("macros.html.jinja").module
    written = [layout.worklist_line(row) for row in rows]
    units = pl.col("sensor").replace_strict(settings.sensors.units, default="", return_dtype=pl.String)
    return environment.get_template("report.html.jinja").render(
        content=content,
        as_of=fleet.as_of,
        now=now,
        version=onwing.__version__,
        lines=lines,
        urgent=[written[number] for number in worklist.written_out(lines)],
        fleet=worklist.fleet_of(content, lines),
        counts=worklist.counted(lines, "system"),
        rates=content.removal_rates.rows_by_key("system", named=True, unique=True),
        invalid=tables["sensors"].filter(pl.col("invalid") > 0).sort("invalid", descending=True).to_dicts(),
        rejects=tables["rejects"].head(REJECTS_SHOWN).to_dicts(),
        sensors=tables["sensors"].select("sensor", units.alias("unit"), "valid", "invalid").to_dicts(),
        for_scripts={
            "oldAfterHours": OLD_AFTER_HOURS,
            "unit": environment.globals["unit"],
            "cap": settings.labels.life_cap,
            "calendar": settings.has_calendar,
            "aircraft": tables["aircraft"]["aircraft_id"].to_list(),
            "places": tables["systems"].select("system", "position").rows(),
            "alerts": ALERTS,
            "panels": PANELS,
            "channels": [
                [own.sensor, own.statistic, settings.sensors.units.get(own.sensor)] for own in channels.each
            ],
        },
        packed_lines=packed_json(
            [_line(row, html, channels, settings) for row, html in zip(rows, written, strict=True)]
        ),
        packed_aircraft=aircraft_data(content, settings, channels.each),
        chart_library=chart_library(),
    )


def _line(row: Row, html: str, channels: Channels, settings: Settings) -> Row:
    """Return a line as the page's scripts take it."""
    return {
        "html": html,
        "keys": worklist.sort_keys(row, list(settings.labels.horizons)),
        "aircraft": row["aircraft_id"],
        "system": row["system"],
        "position": row["position"],
        "state": row["state"],
        "attention": row["needs_attention"],
        "changed": bool(row["change"]),
        "reason": row["reason"],
        "remaining": row["remaining"] and round(row["remaining"], 1),
        "life": life_in_words(None if row["remaining"] is None else row, settings.labels.life_cap),
        "channels": channels.telling(row),
    }


def _environment(settings: Settings) -> jinja2.Environment:
    def source(name: str) -> str:
        return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(source),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    cap, unit = settings.labels.life_cap, "flight hours" if settings.usage_unit == "hours" else "cycles"
    environment.filters |= {
        "life_left": lambda usage: life_left(usage, cap),
        "life_interval": lambda life: life_interval(life, cap),
        "figure": lambda number, digits: f"{number:,.{digits}f}" if abs(number) < 1e9 else f"{number:.1e}",
        "amount": amount,
        "chance": chance,
        "count": lambda number: f"{number:,.0f}",
        "when": lambda time: f"{time:%Y-%m-%d %H:%M} UTC",
        "packed": packed_json,
    }
    environment.globals |= {
        "settings": settings,
        "unit": unit,
        "cap": cap,
        "near": NEAR * min(settings.labels.horizons),
        "chances": {horizon: chance_column(horizon) for horizon in settings.labels.horizons},
        "learners": LEARNER_NAMES,
        "address": functools.cache(worklist.address),
        "ACTIONS": ACTIONS,
        "ALERTS": ALERTS,
        "STATES": worklist.STATES,
        "DISCLAIMER": DISCLAIMER,
        "horizons_of": horizons_of,
        "trials_of": trials_of,
        "life_of": life_of,
        "studied": studied,
        "studied_life": studied_life,
    }
    return environment
