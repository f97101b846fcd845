"""SQLite, through ADBC.

Any column may hold any type, while the driver fixes each one's from the first rows and rounds numbers that
stand among text. So every cell travels as text that is never null, and is typed as a CSV file's would be.
"""

from adbc_driver_sqlite import StatementOptions, dbapi

from onwing.databases.adbc import Adbc
from onwing.databases.base import NOTHING, Column, reference


class Sqlite(Adbc):
    catalogue = r"""
        SELECT 'main', name, 1 FROM sqlite_master
        WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
    """

    def open(self) -> None:
        uri = f"{self.login.file.as_uri()}?mode=ro"
        self.begin(dbapi.connect(uri, autocommit=True), "BEGIN")

    def block_options(self, rows: int) -> dict[str, str]:
        return {StatementOptions.BATCH_ROWS.value: str(rows)}

    def columns(self, relation: str) -> list[Column]:
        return [Column(name, reference(name), "text") for name in self.schema(relation).names]

    def may_pass(self, error: Exception) -> bool:
        return "database is locked" in str(error)

    def cell(self, column: Column, as_text: bool, mark: str) -> str:
        value = column.sql
        # quote() writes as many digits as it takes to read the same number back.
        real = f"quote({value})" if mark == "." else f"replace(quote({value}), '.', ',')"
        if as_text:
            real = f"CAST(iif({value} = CAST({value} AS INTEGER), CAST({value} AS INTEGER), {value}) AS TEXT)"
        return (
            f"CASE typeof({value}) WHEN 'real' THEN {real} WHEN 'text' THEN {value} WHEN 'null' THEN '' "
            f"ELSE quote({value}) END"
        )

    def key(self, expression: str) -> str:
        text = f"iif(typeof({expression}) = 'blob', quote({expression}), CAST({expression} AS TEXT))"
        return f"coalesce({text}, '{NOTHING}') COLLATE BINARY"

    def day(self, time: Column) -> str:
        return f"iif(typeof({time.sql}) = 'text', substr({time.sql}, 1, 10), NULL)"

    def checksum(self, columns: list[Column]) -> None:
        return None
