"""The star schema, joined in DuckDB. Each table's query is the ``.sql`` file of its name."""

from importlib import resources


def query(name: str) -> str:
    return resources.files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
