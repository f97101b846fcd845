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
    follows : if given, the only tables whose change puts it out of date. New flights then do not.
    in_shares : whether workers can share its work; see :func:`onwing.stages.runner.run_share`.
    """

    reads: dict[str, tuple[str, ...]]
    settings: tuple[str, ...]
    per_system: bool = False
    follows: dict[str, tuple[str, ...]] | None = None
    in_shares: bool = False

    @property
    def is_long(self) -> bool:
        """Whether it is about the models. It may take hours, and a scoring run leaves it alone."""
        return "train" in (self.follows or ())


_INPUTS = (
    "flights",
    "readings",
    "stretches",
    "failures",
    "removals",
    "installations",
    "messages",
    "aircraft",
    "sensors",
)
_RECORDS = ("flights", "aircraft", "systems", "failures", "removals", "installations")
_FEATURES = ("features", "feature_catalog")
_INSTANCES = {
    "extract": ("input_sensors",),
    "star": ("aircraft", "flights", "systems"),
    "moments": ("operating_points",),
    "features": _FEATURES,
    "labels": ("labels", "life_labels"),
}
_FITTING = ("training", "labels.life_cap", "sensors.conditions", "systems")
# All that shapes a model, from the readings on.
_MODELLING = (
    *("training", "labels", "systems", "usage_unit", "periods", "moments", "features", "parts", "reasons"),
    *(f"sensors.{key}" for key in ("conditions", "units", "ignore", "sentinels", "sentinels_of", "ranges")),
)
# Among the facts of train is the champion's id.
_CHAMPION: dict[str, tuple[str, ...]] = {"train": ()}

STAGES = {
    "extract": Stage({}, ("source", "periods", "sensors"), in_shares=True),
    "star": Stage(
        {"extract": tuple(f"input_{name}" for name in _INPUTS)},
        ("usage_unit", "source.check_clocks", "parts", "systems", "reasons"),
        in_shares=True,
    ),
    "moments": Stage(
        {"star": ("flights", "readings", "reading_blocks", "sensors")},
        ("moments", "sensors.conditions"),
        in_shares=True,
    ),
    "features": Stage(
        {
            "star": (*_RECORDS, "starting_ages", "messages"),
            "moments": ("moments", "flight_blocks"),
        },
        ("moments", "features", "parts"),
        in_shares=True,
    ),
    "labels": Stage(
        {"star": (*_RECORDS, "parts")}, ("labels", "source.timezone", "systems", "reasons"), per_system=True
    ),
    "train": Stage(_INSTANCES, _MODELLING, per_system=True, follows={"features": ("feature_catalog",)}),
    "evaluate": Stage(
        {
            **_INSTANCES,
            "extract": ("input_sensors", "input_truth", "input_test_life"),
            "train": ("models", "life_models"),
        },
        (*_FITTING, "evaluation"),
        per_system=True,
        follows={**_CHAMPION, "extract": ("input_test_life",)},
        in_shares=True,
    ),
    "backtest": Stage(
        {
            **_INSTANCES,
            "star": (*_RECORDS, "parts"),
            "train": ("models", "life_models", "out_of_fold"),
            "evaluate": (),
        },
        (*_FITTING, "labels", "source.timezone", "usage_unit", "costs", "alerts.notice", "alerts.notice_of"),
        per_system=True,
        follows=_CHAMPION,
    ),
    "forecast": Stage(
        {
            "extract": ("input_sensors",),
            "star": (*_RECORDS, "starting_ages"),
            "moments": ("operating_points",),
            "features": _FEATURES,
            "train": ("models", "life_models", "rules", "trained_ranges"),
            "evaluate": (),
            "backtest": ("policies",),
        },
        ("labels", "usage_unit", "sensors.conditions", "sensors.units", "systems"),
        per_system=True,
    ),
    # These two gather the systems' tables for themselves, since they go on when a system has failed.
    "worklist": Stage({"star": (*_RECORDS, "messages"), "features": _FEATURES}, ("alerts",)),
    "report": Stage({"worklist": ()}, ()),
}

# The night's stages, and those that run only on request.
ALL_STAGES = STAGES | {
    "study": Stage(
        {**_INSTANCES, "star": (*_RECORDS, "parts"), "train": ()},
        (*_FITTING, "evaluation"),
        per_system=True,
        follows=_CHAMPION,
        in_shares=True,
    ),
}

# Stages that run together: once for the fleet, once for each system, and once more at the end.
JOBS = {
    "fleet": ("extract", "star", "moments", "features"),
    "system": ("labels", "train", "evaluate", "backtest", "forecast"),
    "compare": ("study",),
    "publish": ("worklist", "report"),
}
