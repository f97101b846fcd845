"""The manual names only what exists, and its examples run."""

import pkgutil
import re
from pathlib import Path

import pytest

from onwing.pipelines.cli import main
from onwing.settings import Settings
from onwing.tables import TABLES
from onwing.tables.dictionary import dictionary

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
MANUAL = "\n".join(PAGES.values())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", PAGES[page]))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_data_dictionary_is_current():
    assert PAGES[ROOT / "docs/tables.md"] == dictionary(), "run `make docs`"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\| \[[^]]+\]\((docs/[\w-]+\.md)\) \|", PAGES[ROOT / "README.md"])
    assert sorted(ROOT / name for name in listed) == sorted(ROOT.glob("docs/*.md"))


def test_links_lead_to_one_place():
    links = [
        (page, *link)
        for page, text in PAGES.items()
        for link in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", text)
    ]
    assert len(links) > 30
    for page, file, anchor in links:
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), (page, file)
        assert not anchor or anchors(target).count(anchor) == 1, (page, file, anchor)


def test_the_pages_that_the_source_names_exist():
    folders = ("src", "assets", "pipelines", "resources", "benchmarks")
    files = [
        path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".jinja")
    ]
    named = {
        name for path in files for name in re.findall(r"docs/[\w-]+\.md", path.read_text(encoding="utf-8"))
    }
    assert named and not {name for name in named if not (ROOT / name).exists()}


def test_the_commands_and_their_options_exist():
    shown = re.findall(
        r"(?m)(?:^|`|&& )onwing ([a-z]+)([^`#&|\n]*)(?=[`#&]|$)",
        "\n".join(re.findall(r"(?s)```.*?```|`[^`]*`", MANUAL)),
    )
    assert {command for command, _ in shown} == set(main.commands)
    for command, rest in shown:
        options = {option for parameter in main.commands[command].params for option in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options, (command, rest)
        if command == "export" and len(rest.split()) > 1:
            assert rest.split()[1] in (*TABLES, "TABLE"), rest


def test_the_settings_exist():
    fields = {name: field.annotation for name, field in Settings.model_fields.items()}
    sections = {name: kind.model_fields for name, kind in fields.items() if hasattr(kind, "model_fields")}
    named = set(re.findall(rf"`\[?({'|'.join(sections)})\.(?!py`)([a-z_]+)", MANUAL))
    assert len(named) > 30
    assert not {(section, key) for section, key in named if key not in sections[section]}


def test_the_python_names_exist():
    names = re.findall(r"`(onwing(?:\.\w+)+)", MANUAL)
    for module, imported in re.findall(r"(?m)^from (onwing\S*) import (.*)", MANUAL):
        names += [f"{module}.{name}" for name in imported.split(", ")]
    assert len(names) > 10
    # Earlier manuals gave these.
    for name in (*names, "onwing.stages.graph.STAGES", "onwing.stages.freshness.warnings_about"):
        pkgutil.resolve_name(name)


@pytest.mark.parametrize(
    ("page", "place", "printed"),
    [
        ("learners.md", 0, "[["),
        ("method.md", 0, "OW-00"),
        ("parts.md", 0, "egt_2"),
        ("store.md", -1, "OW-00"),
    ],
)
def test_examples_run(finished, capsys, page, place, printed):
    code = re.findall(r"(?s)```python\n(.*?)```", PAGES[ROOT / "docs" / page])[place]
    exec(code.replace('"demo-fleet"', repr(str(finished.folder))), {})
    assert printed in capsys.readouterr().out
