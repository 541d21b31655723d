"""Test which libraries the distill modules import."""

import subprocess
import sys

from conftest import ROOT


def list_imported_modules(module_name):
    """Return the keys of `sys.modules` after a new interpreter imports `module_name`."""
    script = f"import sys, {module_name}; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    return set(process.stdout.split())


def test_training_does_not_import_faiss():
    modules = list_imported_modules("distill.run")
    assert "torch" in modules
    assert "faiss" not in modules


def test_command_does_not_import_torch_or_pydantic():
    modules = list_imported_modules("distill.command")
    assert "click" in modules
    assert not modules & {"torch", "pydantic"}
