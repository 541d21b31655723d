"""Installation of the package outside the checkout, its optional extras, and the coverage of its documentation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLE_CATALOG, ROOT, run_cli, run_failing_cli

INSTALL_DIRECTORY = Path("site")


def run_with_installed_package(*arguments):
    """Run Python with `INSTALL_DIRECTORY` first on its module path, and return its standard output."""
    environment = os.environ | {"PYTHONPATH": str(INSTALL_DIRECTORY.resolve())}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def install_package(requirement):
    pip_options = ["--quiet", "--no-deps", "--target", INSTALL_DIRECTORY]
    subprocess.run([sys.executable, "-m", "pip", "install", *pip_options, requirement], check=True)
    module_path = run_with_installed_package("-c", "import xsearch; print(xsearch.__file__)")
    assert module_path.startswith(str(INSTALL_DIRECTORY.resolve()))


def test_wheel_contains_every_source_file_and_searches():
    command = [sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT]
    subprocess.run(command, check=True, capture_output=True)
    install_package(next(Path("dist").iterdir()))

    script_path = INSTALL_DIRECTORY / "bin/xsearch"
    run_with_installed_package(script_path, "index", EXAMPLE_CATALOG)
    assert "Headphones" in run_with_installed_package(script_path, "query", "simsiz qulaqlıq")
    source_paths = {
        path.relative_to(ROOT)
        for package in ("xsearch", "distill")
        for path in (ROOT / package).rglob("*.*")
        if path.suffix != ".pyc"
    }
    assert {path for path in source_paths if not (INSTALL_DIRECTORY / path).exists()} == set()


@pytest.mark.skipif(not ((ROOT / ".git").exists() and shutil.which("git")), reason="needs a git checkout")
def test_package_installs_from_git_url(example_index_path):
    install_package(f"git+{ROOT.as_uri()}")
    output = run_with_installed_package("-m", "xsearch", "query", "koptelefoon", "--index", example_index_path)
    assert "Headphones" in output


def test_missing_extra_prints_its_install_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "pip install '.[distill]'" in run_failing_cli("distill")
    assert "pip install '.[ray]'" in run_failing_cli("index", EXAMPLE_CATALOG, "--ray", "auto")


def list_subcommands(*group):
    """Return the arguments that select each subcommand in the --help output of `group`."""
    command_lines = run_cli(*group, "--help").stdout.partition("Commands:\n")[2].splitlines()
    return [[*group, line.split()[0]] for line in command_lines]


def list_long_options(command):
    help_words = run_cli(*command, "--help").stdout.split()
    return [word for word in help_words if word.startswith("--") and word[-1].isalpha() and word != "--help"]


def test_every_command_and_option_is_documented():
    documentation = "".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
    commands = [*list_subcommands(), *list_subcommands("bench"), *list_subcommands("glossary")]
    options = {option for command in commands for option in list_long_options(command)}
    names = [*map(" ".join, commands), *sorted(options)]
    assert [name for name in names if name not in documentation] == []
