"""From a system's policy and its parts' forecasts to what to do with each part."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from onwing.advice.actions import INSPECT, OK, REPLACE, WATCH
from onwing.backtest.alerts import FLOWN, INTERVAL, MODEL, REMAINING, Alert, chance_column, horizons_of

# Whatever the policy, a part is not ok with the first chance at any horizon, or the second at the shortest.
LIKELY, POSSIBLE = 0.5, 0.2


def advise(policy: dict[str, Any], parts: pl.DataFrame, unit: str) -> pl.DataFrame:
    """Add ``action``, ``reason`` and ``due_in`` to some scored parts.

    Parameters
    ----------
    policy : a row of the table ``policies``.
    parts : with ``age``, ``flown``, ``remaining``, ``lower``, and ``probability_H`` at each horizon.
    """
    horizons = horizons_of(parts.columns)
    steps = list(_steps(policy, horizons))
    # In the backtest too, no alert comes before a part's first flight.
    has_flown = parts["age"].ne_missing(0).to_numpy()
    raised = [alert.raised(parts) & (has_flown | (action != REPLACE)) for action, alert in steps]
    firsts = np.argmax([*raised, np.ones(parts.height, bool)], axis=0)
    # A part that raises nothing is shown against the policy's own alert, if there is one.
    steps.append((OK, steps[0][1] if steps[0][0] == REPLACE else steps[-1][1]))
    advice = [
        (action, _reason(policy, action, alert, part, unit), _due_in(policy, action, part))
        for part, (action, alert) in zip(parts.iter_rows(named=True), (steps[n] for n in firsts), strict=True)
    ]
    schema = {"action": pl.String, "reason": pl.String, "due_in": pl.Float64}
    # Whatever the policy, no part is due after a horizon within which it will probably have failed.
    by_then = (pl.when(pl.col(chance_column(horizon)) >= LIKELY).then(horizon) for horizon in horizons)
    return parts.with_columns(pl.DataFrame(advice, schema=schema, orient="row")).with_columns(
        pl.col("due_in").clip(upper_bound=pl.min_horizontal(*by_then, np.inf))
    )


def _steps(policy: dict[str, Any], horizons: list[int]) -> Iterator[tuple[str, Alert]]:
    """Yield each action with an alert that calls for it, the most urgent first."""
    signal = {MODEL: policy["signal"], INTERVAL: FLOWN}.get(policy["advised"])
    if signal == FLOWN:
        yield REPLACE, Alert.before(policy["interval"], policy["notice"])
    elif signal:
        yield REPLACE, Alert(signal, policy["threshold"])
    if signal and policy["inspect_at"] is not None:
        yield INSPECT, Alert(signal, policy["inspect_at"])
    yield INSPECT, Alert(chance_column(horizons[0]), LIKELY)
    if signal and policy["watch_at"] is not None:
        yield WATCH, Alert(signal, policy["watch_at"])
    yield from ((WATCH, Alert(chance_column(horizon), LIKELY)) for horizon in horizons[1:])
    yield WATCH, Alert(chance_column(horizons[0]), POSSIBLE)


def _reason(policy: dict[str, Any], action: str, alert: Alert, part: dict[str, Any], unit: str) -> str:
    value, step = part[alert.signal], action
    if action == OK:
        step = REPLACE if policy["advised"] in (MODEL, INTERVAL) else WATCH
    if alert.signal == FLOWN:
        age = "age" if part["age"] is not None else "age unknown, at least"
        return f"{age} {amount(value)} {unit}; the interval is {amount(policy['interval'])}"
    if alert.signal == REMAINING:
        return f"{amount(value)} {unit} left; {step} at {amount(alert.threshold)} or less"
    return f"{_percent(value)} {_chance(alert, unit)}; {step} at {_percent(alert.threshold)} or more"


def _due_in(policy: dict[str, Any], action: str, part: dict[str, Any]) -> float | None:
    notice = policy["notice"]
    if policy["advised"] == INTERVAL:
        in_sight = part["age"] is not None or action != OK
        return max(policy["interval"] - part["flown"], 0.0) if in_sight else None
    if policy["advised"] != MODEL or action == OK:
        return None
    # Remaining life falls as the part flies, so its alert can be foreseen. A probability's cannot.
    due = part[REMAINING] - policy["threshold"] + notice if policy["signal"] == REMAINING else part["lower"]
    return min(max(due, 0.0), notice) if action == REPLACE else max(due, notice)


def condition(alert: Alert, unit: str) -> str:
    """Put one of the model's alerts in words."""
    if alert.signal == REMAINING:
        return f"its remaining life is {amount(alert.threshold)} {unit} or less"
    return f"its {_chance(alert, unit)} is {_percent(alert.threshold)} or more"


def _chance(alert: Alert, unit: str) -> str:
    return f"chance of failure within {horizons_of([alert.signal])[0]:,} {unit}"


def amount(value: float) -> str:
    """Write a number to three digits, or in whole units if it has more."""
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 4):.3g}"


def _percent(share: float) -> str:
    return f"{amount(min(round(100 * share, 1 if share >= 0.01 else 3), 99.9))}%"
