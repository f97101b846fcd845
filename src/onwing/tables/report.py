"""The report, and the tables that are made for it."""

from onwing.tables.schema import SYSTEM, Column, Table

REPORT_TABLES = (
    Table(
        "removal_rates",
        "report",
        "one system, with all its positions; see [Reliability figures](worklist.md#reliability-figures)",
        (
            SYSTEM,
            Column("positions", "integer", "Its parts on each aircraft", low=1),
            Column("part_usage", "number", "The fleet's usage, times the positions", low=0),
            Column("removals", "integer", "Parts that came off. A failure with its repair is one", low=0),
            Column("unscheduled", "integer", "Those that had failed, or in which no fault was found", low=0),
            Column("scheduled", "integer", "Those whose reason is listed as scheduled", low=0),
            Column("other", "integer", "The rest: another reason, an unlisted one or none", low=0),
            Column("no_fault_found", "integer", "Of the unscheduled; null if no reason means that", True, 0),
            Column("removals_per_1000", "number", "Removals in 1,000 of `part_usage`", True, low=0),
            Column("unscheduled_per_1000", "number", "Unscheduled removals, likewise", True, low=0),
            Column("mtbur", "number", "The mean `part_usage` between unscheduled removals", True, low=0),
            Column("no_fault_found_rate", "number", "Their share with no fault found", True, low=0, high=1),
        ),
        key=("system",),
        rules={"each removal is of one kind": "removals <> unscheduled + scheduled + other"},
        may_be_empty=True,
    ),
    Table(
        "gates",
        "report",
        "one expectation, as last judged before the report was written",
        (
            Column("stage", "text", "The stage"),
            Column("system", "text", "The system, from labels on", nullable=True),
            Column("table", "text", "The table"),
            Column("expectation", "text", "What was expected"),
            Column("passed", "boolean", "Whether it held"),
            Column(
                "observed", "number", "What was measured: for most, the rows that break it", nullable=True
            ),
        ),
    ),
    Table(
        "report",
        "report",
        "the page that is copied to `report.html`",
        (Column("html", "text", "The page"),),
        rules={
            "the page is whole": "NOT ends_with(trim(html, chr(10)), '</html>')",
            "the page loads nothing from elsewhere": (
                "regexp_matches(html, '<[a-z][^>]* (src|href)=\"(https?:|//)')"
            ),
        },
    ),
)
