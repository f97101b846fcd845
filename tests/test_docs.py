from pathlib import Path

from onwing.tables.dictionary import dictionary

ROOT = Path(__file__).parents[1]


def test_the_data_dictionary_is_current():
    assert (ROOT / "docs/tables.md").read_text(encoding="utf-8") == dictionary(), "run `make docs`"
