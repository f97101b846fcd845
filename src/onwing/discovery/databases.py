"""The candidates in a database: its tables and views."""

from pathlib import Path

import polars as pl
from sqlalchemy import URL

from onwing.databases.base import Interrupted, Login
from onwing.databases.relations import Relation, quoted, tables_of
from onwing.databases.sessions import session
from onwing.discovery.candidates import FIRST_ROWS, Candidate
from onwing.discovery.findings import Findings
from onwing.discovery.fleet import look_at_tables
from onwing.discovery.words import tables_named
from onwing.errors import InputError
from onwing.progress import counting
from onwing.settings import PASSWORD_VARIABLE
from onwing.settings.urls import FILE_KINDS, parse_url, without_password
from onwing.sources.base import BATCH_VALUES
from onwing.sources.numbers import NumberReader

# Of more tables than this, only those that are named like input tables are looked into.
MOST_TABLES = 50
_MOST_VALUES = 1_000_000
_SIGNATURES = {"sqlite": (0, b"SQLite format 3\0"), "duckdb": (8, b"DUCK")}


def database_named(source: str | Path) -> URL | None:
    """Return the database that a URL or a file's path names, or None if it is another kind of source."""
    if "://" in str(source):
        try:
            return parse_url(str(source))
        except ValueError as error:
            raise InputError(f"The database cannot be opened: {error}.") from None
    if not Path(source).is_file():
        return None
    with Path(source).open("rb") as file:
        head = file.read(16)
    kinds = (kind for kind, (at, signature) in _SIGNATURES.items() if head.startswith(signature, at))
    return next((URL.create(kind, database=str(source)) for kind in kinds), None)


def look_at_database(url: URL, folder: Path) -> Findings:
    login, findings = Login(url, Path.cwd(), PASSWORD_VARIABLE), Findings(folder.name)
    if url.drivername in FILE_KINDS:
        file = login.file.resolve()
        url = url.set(database=(file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix())
    findings.source["url"] = without_password(url)

    with session() as own, own.using(login, "The list of tables") as database:
        tables = tables_of(database)
    if not tables:
        raise InputError(f"{without_password(url)} has no table or view that may be read.")
    if len(tables) > MOST_TABLES:
        findings.notes.append(
            f"Of {len(tables):,} tables, only those named like input tables were looked at."
        )
        tables = {label: (schema, name) for label, (schema, name) in tables.items() if tables_named(name)}
    look_at_tables(
        [_candidate(login, label, *tables[label]) for label in counting(list(tables), "table")], findings
    )
    _look_at_commas(findings)

    if url.drivername not in FILE_KINDS:
        findings.source["password_env"] = PASSWORD_VARIABLE
    if url.password:
        findings.notes.append(
            "The password is not written to fleet.toml. "
            f"Set it in the environment variable {PASSWORD_VARIABLE}."
        )
    return findings


def _candidate(login: Login, label: str, schema: str, name: str) -> Candidate:
    def first_rows(most: int, most_values: int = BATCH_VALUES) -> pl.DataFrame:
        """Each call has a connection of its own, since a broken view spoils PostgreSQL's transaction."""
        with session() as own, own.using(login, label) as database:
            columns = database.columns(quoted(schema, name))
            relation = Relation(database, quoted(schema, name), {column.name: column for column in columns})
            return relation.whole(database.first_rows.format(min(most, most_values // max(len(columns), 1))))

    try:
        return Candidate(
            name, label, {"table": label}, first_rows(FIRST_ROWS, _MOST_VALUES), parts=(first_rows,)
        )
    except Interrupted:
        raise
    except InputError as error:
        return Candidate(name, label, {"table": label}, problem=str(error))


def _look_at_commas(findings: Findings) -> None:
    """A database's decimal mark is never left to the evidence of one run, so it is settled here."""
    texts = [
        match.candidate.texts(name)
        for table, match in findings.tables.chosen.items()
        for name in match.unused
        if table in ("readings", "aircraft") and name in match.candidate.number_columns
        if match.candidate.rows[name].dtype == pl.String
    ]
    with_commas = [cells.filter(cells.str.contains(",", literal=True)) for cells in texts]
    points, commas = (sum(c.count() for c in NumberReader(mark).read(with_commas)) for mark in ".,")
    if points != commas:
        findings.source["decimal"] = "." if points > commas else ","
        findings.questions.pop("decimal", None)
    elif commas:
        findings.questions.setdefault(
            "decimal", "a comma in a number could be a decimal mark or group thousands"
        )
