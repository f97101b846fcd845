"""The star schema, joined in DuckDB. Each table's query is the ``.sql`` file of its name."""

from datetime import timedelta
from importlib import resources

# Maintenance records often go back further than the flight log. What the aircraft flew in between is
# unknown, so a record from longer than this before its first flight says nothing about that flight.
LEAD_IN = timedelta(days=3)


def query(name: str) -> str:
    return resources.files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
