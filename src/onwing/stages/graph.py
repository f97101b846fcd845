"""Which stages there are, and what each one reads. Stage ``x`` is built by ``onwing.stages.x.build``."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """One stage.

    Attributes
    ----------
    reads : for each stage that must come first, the tables that this one is handed. It sees no
        others, which is what keeps a benchmark's answers and a simulator's truth out of training.
    settings : the keys of ``fleet.toml`` that shape its output.
    """

    reads: dict[str, tuple[str, ...]]
    settings: tuple[str, ...]
    per_system: bool = False


_INPUTS = ("flights", "readings", "failures", "removals", "messages", "aircraft", "sensors")
_FEATURES = ("features", "feature_catalog")
_INSTANCES = {"star": ("aircraft",), "features": _FEATURES, "labels": ("labels",)}

STAGES = {
    "extract": Stage({}, ("source", "sensors")),
    "star": Stage({"extract": tuple(f"input_{name}" for name in _INPUTS)}, ("usage_unit", "parts")),
    "moments": Stage({"star": ("flights", "readings", "sensors")}, ("moments",)),
    "features": Stage(
        {
            "star": ("flights", "aircraft", "systems", "failures", "removals", "messages"),
            "moments": ("moments",),
        },
        ("moments", "features", "parts"),
    ),
    "labels": Stage(
        {"star": ("flights", "aircraft", "systems", "failures", "removals")}, ("labels",), per_system=True
    ),
    "train": Stage(_INSTANCES, ("training", "usage_unit"), per_system=True),
    "evaluate": Stage(
        {"extract": ("input_truth", "input_test_life"), **_INSTANCES, "train": ("models",)},
        ("training", "evaluation"),
        per_system=True,
    ),
    "forecast": Stage(
        {
            "star": ("flights", "aircraft", "systems", "failures", "removals"),
            "features": _FEATURES,
            "train": ("models", "rules"),
            "evaluate": (),
        },
        ("labels",),
        per_system=True,
    ),
    # The report gathers what has been published for itself, since it goes on when a system has failed.
    "report": Stage({"features": ()}, ()),
}

# Stages that run together: once for the fleet, once for each system, and once more at the end.
JOBS = {
    "fleet": ("extract", "star", "moments", "features"),
    "system": ("labels", "train", "evaluate", "forecast"),
    "publish": ("report",),
}
