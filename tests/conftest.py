import csv
import gc
import json
import os
import shutil
import subprocess
import sys
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import HealthCheck, settings

from xsearch import Index, build_index
from xsearch.cli.main import main
from xsearch.encoders import teacher
from xsearch.index.directory import IndexDirectory
from xsearch.readers.reader import read_table
from xsearch.util.files import compute_file_checksum

ROOT = Path(__file__).parent.parent
EXAMPLE_CATALOG = ROOT / "examples/catalog.parquet"
SHARED_DATA = ROOT.parent / "shared/data"
FORKSERVER_MODULES = ["forkserver_preload"]
# The default teacher, and one other model.
ONNX_RUNNER_CACHE_SIZE = 2
requires_shared_data = pytest.mark.skipif(not SHARED_DATA.exists(), reason="the measuring data is not available")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Most of the time of a small build goes into loading the teacher. A runner has no state, and its key is the model's bytes.
teacher.create_onnx_runner = lru_cache(ONNX_RUNNER_CACHE_SIZE)(teacher.create_onnx_runner)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Freeze the objects of torch and the other imports, which every full garbage collection would otherwise scan."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    """Native extensions report their frozen objects as leaks when the interpreter exits."""
    gc.unfreeze()


@pytest.fixture(autouse=True)
def isolate_working_directory(tmp_path, monkeypatch):
    """Run each test in its own directory, so that none reads or changes the developer's default index."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XSEARCH_INDEX", raising=False)
    monkeypatch.delenv("XSEARCH_ADMIN_KEY", raising=False)


@pytest.fixture(autouse=True)
def restore_gc_thresholds():
    """`xsearch query` raises the garbage collector's threshold, which would leave later tests' index files open."""
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)


def build_shared_index(catalog, name, tmp_path_factory):
    """Return the path of the index `name`. The first xdist worker that needs it builds it, and the others reuse it."""
    run_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run_directory = run_directory.parent
    path = run_directory / name / "index"
    with FileLock(run_directory / f"{name}.lock"):
        if not IndexDirectory(path).exists():
            build_index(catalog, path)
    return path


@pytest.fixture(scope="session")
def example_index_path(tmp_path_factory):
    """The example catalog's index. Tests must not change it."""
    return build_shared_index(EXAMPLE_CATALOG, "example", tmp_path_factory)


@pytest.fixture(scope="session")
def example_index(example_index_path):
    return Index.open(example_index_path)


@pytest.fixture
def index_copy(example_index_path, tmp_path):
    return shutil.copytree(example_index_path, tmp_path / "copy")


@pytest.fixture(scope="session")
def ivf_rows():
    """Enough products for an approximate index: the example catalog's, in many colors."""
    random = np.random.default_rng(0)
    colors = ["Black", "White", "Red", "Navy", "Green", "Silver", "Oak", "Pink"]
    rows = []
    for number, product in enumerate(read_example_rows() * 15):
        name = " ".join(product["title"].split(",")[0].split()[-4:])
        rows.append(
            {
                "id": f"p{number}",
                "title": f"{name} {random.choice(colors)} {number // 420}",
                "price": round(float(random.uniform(1, 100)), 2),
                "shelf": int(random.integers(100)),
            }
        )
    return rows


@pytest.fixture(scope="session")
def ivf_index_path(ivf_rows, tmp_path_factory):
    """The index of `ivf_rows`. Tests must not change it."""
    return build_shared_index(ivf_rows, "ivf", tmp_path_factory)


def read_example_rows():
    return pyarrow.parquet.read_table(EXAMPLE_CATALOG).to_pylist()


def read_bundled_queries(language):
    return read_table(ROOT / "xsearch/evaluation/queries.tsv").get_texts(language)


def build_and_open_index(catalog, path="index", **settings):
    """`catalog` is a file, a list of rows, or a list of titles."""
    if isinstance(catalog, list) and isinstance(catalog[0], str):
        catalog = [{"id": f"t{number}", "title": title} for number, title in enumerate(catalog)]
    build_index(catalog, path, **settings)
    return Index.open(path)


def write_csv(path, rows, **dialect):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return Path(path)


def read_file_contents(directory):
    """Return the checksum of each file below `directory`, except the lock files, which any writer creates."""
    paths = (path for path in Path(directory).rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: compute_file_checksum(path) for path in paths}


def get_titles(results):
    return [hit.fields["title"] for hit in results.hits]


def get_ids(results):
    return [hit.id for hit in results.hits]


def run_cli(*arguments, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result


def run_cli_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def run_failing_cli(*arguments):
    """Return the error message of a command that must fail without a traceback."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0
    assert result.stdout == ""
    return result.stderr


def build_command(*arguments):
    return [sys.executable, "-m", "xsearch", *map(str, arguments)]


def run_process(*arguments, **options):
    return subprocess.run(build_command(*arguments), capture_output=True, text=True, check=False, **options)
