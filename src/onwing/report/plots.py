"""The scores' plots, as SVG images to embed. No user's text goes into them."""

import base64
import io
from typing import Any

import matplotlib
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

INK, BLUE, GREY = "#1c2733", "#1f5fa8", "#a9b4c0"

LEARNER_NAMES = {
    "mean": "Mean",
    "age": "Age only",
    "ingpret": "INGPRET tree",
    "ingpret_boost": "Boosted INGPRET",
    "xgboost": "XGBoost",
    "additive_regression": "Additive regression",
    "m5p": "M5P",
    "bagged_m5p": "Bagged M5P",
    "m5_rules": "M5 Rules",
    "reptree": "REPTree",
    "random_forest": "Random forest",
    "mlp": "MLP",
    "svm": "RBF SVM",
    "network": "Network",
    "ensemble": "Network with boosted INGPRET",
    "bootstrap_forest": "Bootstrap forest",
    "boosted_tree": "Boosted tree",
    "knn": "kNN",
    "boosted_network": "Boosted network",
    "fusion": "Fusion",
    "stacking": "Stacking",
    "best_possible": "Best possible",
}

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "onwing",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "text.color": INK,
}


@matplotlib.rc_context(_STYLE)
def explained_variability(scores: pl.DataFrame, champion: str) -> str:
    """Draw each learner's EV for one target, with its spread over the repeats."""
    figure = Figure(figsize=(4.4, 2.5), layout="constrained")
    axes = figure.subplots()
    rows = scores.filter(metric="ev").rows_by_key("learner", named=True, unique=True)
    learners = [learner for learner in LEARNER_NAMES if learner in rows]
    means = [rows[learner]["mean"] for learner in learners]
    bars = axes.barh(
        [LEARNER_NAMES[learner] for learner in learners],
        means,
        xerr=[rows[learner]["std"] or 0 for learner in learners],
        color=[
            BLUE if learner == champion else "white" if learner == "best_possible" else GREY
            for learner in learners
        ],
        edgecolor=[BLUE if learner == champion else GREY for learner in learners],
        ecolor=INK,
        height=0.62,
    )
    labels = [
        f"{round(mean)}%{' (in use)' * (learner == champion)}"
        for learner, mean in zip(learners, means, strict=True)
    ]
    axes.bar_label(bars, labels, padding=4)
    axes.set(
        xlim=(min(0, 1.2 * min(means) - 25 * (min(means) < 0)), 118), xlabel="Explained variability (EV)"
    )
    axes.set_xticks([tick for tick in axes.get_xticks() if axes.get_xlim()[0] <= tick <= 100])
    axes.xaxis.set_major_formatter(PercentFormatter())
    axes.invert_yaxis()
    return _embed(figure)


@matplotlib.rc_context(_STYLE)
def reliability(bands: pl.DataFrame) -> str:
    """Draw the share that failed against the probability given. Larger dots hold more flights."""
    figure = Figure(figsize=(3.0, 2.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    axes.plot(bands["predicted"], bands["observed"], color=BLUE, linewidth=1)
    sizes = 8 + 110 * (bands["flights"] / bands["flights"].sum()).sqrt()
    axes.scatter(bands["predicted"], bands["observed"], s=sizes, color=BLUE, clip_on=False, zorder=3)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Chance given", ylabel="Share that failed")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return _embed(figure)


@matplotlib.rc_context(_STYLE)
def confidences(tests: dict[str, dict[str, float]], worst: dict[str, str], level: float) -> str:
    """Draw the confidence that each learner beats the worst: the paper's Figures 3 and 4."""
    figure = Figure(figsize=(7.6, 3.0), layout="constrained")
    axes = figure.subplots()
    learners = [learner for learner in LEARNER_NAMES if learner in tests["rmse"]]
    for shift, metric, name, colour in ((-0.2, "rmse", "RMSE", INK), (0.2, "table_ccm", "CCM", GREY)):
        own = {
            place + shift: tests[metric][key] for place, key in enumerate(learners) if key in tests[metric]
        }
        label = f"{name}, against {LEARNER_NAMES[worst[metric]]}"
        axes.bar(list(own), list(own.values()), width=0.38, color=colour, label=label)
    axes.axhline(level, color=BLUE, linestyle=":", label=f"{level:.0%}")
    axes.set_xticks(
        range(len(learners)), [LEARNER_NAMES[name].replace(" ", "\n") for name in learners], size=8
    )
    axes.set(ylim=(0, 1), ylabel="Confidence of doing better")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return _embed(figure)


def _embed(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None}, transparent=True)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
