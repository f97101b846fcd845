"""What ``onwing study`` publishes, for each system."""

from onwing.tables.schema import SYSTEM, Column, Table

_TARGET = Column("target", "text", "`failures_20` and so on, or `remaining_life`")
_PROTOCOL = Column("protocol", "text", "`by_aircraft`, `forward` or `random_rows`")
_LEARNER = Column("learner", "text", "See [The study](study.md#learners)")

STUDY_TABLES = (
    Table(
        "study",
        "study",
        "one metric of one learner",
        (
            SYSTEM,
            _TARGET,
            _PROTOCOL,
            _LEARNER,
            Column("metric", "text", "See [The study](study.md#scores-and-tests)"),
            Column("mean", "number", "Its mean over the repeats, each pooled over its folds"),
            Column("std", "number", "Its standard deviation over the repeats; null for one", True, low=0),
            Column("error", "number", "Its standard error, by leaving out one fold at a time", True, low=0),
        ),
        key=("target", "protocol", "learner", "metric"),
        rules={"only EV can be negative": "metric <> 'ev' AND mean < 0"},
        may_be_empty=True,
    ),
    Table(
        "comparisons",
        "study",
        "one corrected paired t-test",
        (
            SYSTEM,
            _TARGET,
            _PROTOCOL,
            _LEARNER,
            Column("against", "text", "The other learner"),
            Column("metric", "text", "`rmse` or `table_ccm`"),
            Column("t", "number", "Negative if `learner` is better; null if infinite", nullable=True),
            Column("confidence", "number", "That `learner` is better, one-sided", low=0, high=1),
        ),
        key=("target", "protocol", "learner", "against", "metric"),
        may_be_empty=True,
    ),
    Table(
        "resolutions",
        "study",
        "an INGPRET tree on the moments of one resolution, scored by aircraft",
        (
            SYSTEM,
            _TARGET,
            Column("resolution", "text", "The window, as in the features' names"),
            Column("rmse", "number", "Its pooled RMSE", low=0),
            Column("leaves", "number", "Its mean size", low=1),
            Column("ccm", "number", "Its cost-complexity measure", low=0),
            Column("chosen", "boolean", "Whether that is the lowest"),
        ),
        key=("target", "resolution"),
        may_be_empty=True,
    ),
)
