import ast
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "pipelines": "onwing/pipelines",
    "assets": "onwing/assets",
    "resources": "onwing/resources",
    "src/onwing": "onwing",
}


def files_in(folder):
    paths = (path for path in (ROOT / folder).rglob("*") if path.is_file())
    return [path for path in paths if "__pycache__" not in path.parts and not path.name.startswith(".")]


def imported_by(code):
    """Return the packages, outside the standard library, that running some code loads."""
    script = f"import sys; before = set(sys.modules)\n{code}\nprint(*set(sys.modules) - before)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300)
    return {name.partition(".")[0] for name in output.splitlines()[-1].split()} - sys.stdlib_module_names


def test_the_wheel_holds_every_file_and_the_command(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, timeout=300)

    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        about = {Path(name).name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" in name}
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in files_in(folder)
    }
    assert {".py", ".sql", ".jinja", ".css", ".js", ".yaml"} <= {Path(name).suffix for name in packed}
    assert b"onwing = onwing.pipelines.cli:main" in about["entry_points.txt"]
    assert b"Apache License" in about["LICENSE"]


def test_every_kernel_is_cached():
    """One that is not would be compiled again by every command."""
    decorators = [
        (node.name, ast.unparse(decorator))
        for path in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef)
        for decorator in node.decorator_list
        if re.match(r"(numba\.)?(n?jit|(gu)?vectorize|cfunc)\b", ast.unparse(decorator))
    ]
    assert len(decorators) > 50
    assert not [name for name, decorator in decorators if "cache=True" not in decorator]


def test_help_imports_nothing_heavy():
    code = """
from onwing.pipelines.cli import main
for command in ([], *([name] for name in main.commands)):
    main([*command, "--help"], standalone_mode=False)"""
    assert imported_by(code) == {"click", "onwing"}


def test_dagsters_definitions_load_without_the_slowest_libraries():
    loaded = imported_by("import onwing.pipelines.definitions")
    assert "dagster" in loaded
    assert not loaded & {"great_expectations", "numba", "xgboost"}
