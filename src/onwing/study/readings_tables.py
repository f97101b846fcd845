"""The second paper's Tables 4 and 6 as text, for both protocols."""

import polars as pl

from onwing.study.readings import HONEST, NETWORK, PAPER

_MEASURES = {
    "r2": ("RSquare", ".4f"),
    "rase": ("RASE", ".4f"),
    "mean_abs_dev": ("Mean Abs Dev", ".4f"),
    "neg_log_likelihood": ("-LogLikelihood", ",.1f"),
    "sse": ("SSE", ",.1f"),
    "sum_freq": ("Sum Freq", ",.0f"),
}
_TITLES = {PAPER: "paper", HONEST: "honest"}


def describe(fits: pl.DataFrame) -> str:
    """``fits`` is what :func:`onwing.study.readings.compare_protocols` returns."""
    inputs = dict(fits["protocol", "inputs"].rows())
    found = {(row["protocol"], row["method"], row["rows"]): row for row in fits.iter_rows(named=True)}
    sides = ("training", "validation")

    def cell(protocol: str, method: str, side: str, measure: str) -> str:
        return format(found[protocol, method, side][measure], _MEASURES[measure][1])

    four = [["Method", "Protocol", "Training N", "RSquare", "RASE", "Validation N", "RSquare", "RASE"]]
    four += [
        [method, title, *(cell(protocol, method, s, m) for s in sides for m in ("sum_freq", "r2", "rase"))]
        for method in fits["method"].unique(maintain_order=True)
        for protocol, title in _TITLES.items()
    ]
    six = [["Measure", *(f"{title}, {side}" for title in _TITLES.values() for side in sides)]]
    six += [
        [name, *(cell(protocol, NETWORK, side, measure) for protocol in _TITLES for side in sides)]
        for measure, (name, _) in _MEASURES.items()
    ]
    data = "data simulated by onwing, not NASA's" if fits["by_onwing"].any() else "simulated engines"
    return "\n".join(
        [
            f"Remaining life in cycles, from single readings ({data}).",
            f"paper:  {inputs[PAPER]} inputs, some hidden; a random third of the dev rows held back.",
            "        Every engine is on both sides, so this says nothing of a new engine.",
            f"honest: {inputs[HONEST]} inputs that can be measured; the test engines held out whole.",
            *("", "Table 4", *_aligned(four, 2)),
            *("", f"Table 6: {NETWORK}", *_aligned(six, 1)),
        ]
    )


def _aligned(rows: list[list[str]], labels: int) -> list[str]:
    """The first ``labels`` columns are words, and the rest numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{cell:{'<' if i < labels else '>'}{widths[i]}}" for i, cell in enumerate(row))
        for row in rows
    ]
