"""The data dictionary, ``docs/tables.md``, written from the tables' declarations by ``make docs``."""

from onwing.graph import ALL_STAGES
from onwing.tables import TABLES
from onwing.tables.schema import Table

_OPENING = """\
# Tables

`onwing export DIR TABLE` writes any of these, and `Fleet.open(DIR).table(TABLE)` reads one into Polars.
Times are in UTC. A column marked `?` may be null. Each table's gate checks its key, nulls, ranges and
references, and the further expectations listed with it. `make docs` writes this page from the declarations.
"""


def dictionary() -> str:
    sections = [_OPENING]
    for stage in ALL_STAGES:
        sections.append(f"## Stage `{stage}`\n")
        sections += [_describe(table) for table in TABLES.values() if table.stage == stage]
    return "\n".join(sections)


def _describe(table: Table) -> str:
    key = f" Key: `{', '.join(table.key)}`." if table.key else ""
    lines = [f"### `{table.name}`", "", f"A row is {table.grain}.{key}", ""]
    lines += ["| Column | Type | Meaning |", "|---|---|---|"]
    lines += [f"| `{c.name}` | {c.type}{'?' * c.nullable} | {c.meaning} |" for c in table.columns]
    if table.others:
        lines.append(f"| others | | {table.others} |")
    if rules := table.rules | table.rules_of_others:
        lines += ["", f"Expected: {'; '.join(rules)}."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(dictionary(), end="")
