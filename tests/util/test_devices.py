"""Device selection against a fake CUDA driver: `auto` uses what works, and `cuda` gives a clear error."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLE_CATALOG, run_failing_cli, run_process

from xsearch import Index, XSearchError, build_index
from xsearch.encoders import teacher
from xsearch.util import devices
from xsearch.util.devices import GpuError, find_gpus, run_on_gpus

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler"
)


@pytest.fixture(scope="module")
def driver_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("fake_libcuda.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", directory / "libcuda.so.1", source], check=True)
    return directory


@pytest.fixture
def configure_driver(driver_directory, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver_directory))

    def configure(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"FAKE_CUDA_{name.upper()}", str(value))

    return configure


def list_ordinals(gpus):
    return [gpu.ordinal for gpu in gpus]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"init": 803}, "CUDA error 803 .the driver library and the kernel module have different versions"),
        ({"init": 999}, "cuInit returned CUDA error 999"),
        ({"init": "abort"}, "exit status -6"),
        ({"init": "hang"}, "did not respond within 1 s"),
        ({"gpus": "h", "version": 11080}, "supports CUDA 11, and CUDA 12 is required"),
        ({"gpus": "f"}, "0.5 GiB of memory is free"),
        ({"gpus": "o"}, "compute capability is 6.0"),
        ({"gpus": "e"}, "GPU 0: .* ECC error"),
    ],
)
def test_unusable_gpu_is_a_warning_under_auto_and_an_error_under_cuda(
    configure_driver, settings, cause, caplog, monkeypatch
):
    configure_driver(**settings)
    if settings.get("init") == "hang":
        monkeypatch.setattr(devices, "DRIVER_TIMEOUT_SECONDS", 1)
    with pytest.raises(XSearchError, match=cause) as raised:
        run_on_gpus("cuda", list_ordinals)
    assert run_on_gpus("auto", list_ordinals) is None
    assert caplog.messages == [f"Using the CPU, because no GPU can be used: {raised.value.causes}."]


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_bad_gpus_among_several_are_skipped(configure_driver, device, caplog):
    configure_driver(gpus="ehfoh")
    assert run_on_gpus(device, list_ordinals) == [1, 4]
    assert [message[:14] for message in caplog.messages] == ["Skipping GPU 0", "Skipping GPU 2", "Skipping GPU 3"]


def test_task_is_retried_without_the_gpu_that_failed(configure_driver, caplog):
    def fail_on_first_gpu(gpus):
        if gpus[0].ordinal == 0:
            raise GpuError("no kernel image", gpus[0])
        return list_ordinals(gpus)

    configure_driver(gpus="hhh")
    assert run_on_gpus("auto", fail_on_first_gpu) == [1, 2]
    assert caplog.messages == ["Skipping GPU 0 (Fake): no kernel image."]


def test_machine_without_gpu_gets_no_warning(configure_driver, caplog, example_index_path):
    configure_driver(init=100)
    assert find_gpus() == ([], [])
    assert run_on_gpus("auto", list_ordinals) is None
    assert caplog.messages == []
    assert "no NVIDIA GPU was found" in run_failing_cli(
        "query", "rok", "--index", example_index_path, "--device", "cuda"
    )
    assert "no NVIDIA GPU was found" in run_failing_cli("index", EXAMPLE_CATALOG, "--device", "cuda")


def test_unknown_device_is_refused(example_index_path):
    with pytest.raises(XSearchError, match='auto, cpu or cuda, not "gpu"'):
        Index.open(example_index_path, device="gpu")


def test_commands_survive_a_driver_that_aborts_faiss(configure_driver, example_index_path):
    configure_driver(init=803)
    for arguments in (["query", "rok"], ["info"], ["similar", "AU-HP-001"]):
        result = run_process(*arguments, "--index", example_index_path)
        assert (result.returncode, result.stderr) == (0, "")
        result = run_process(*arguments, "--index", example_index_path, "--device", "cuda")
        assert result.returncode == 1
        assert result.stderr.startswith("Error: No GPU can be used: the NVIDIA driver does not work")


def test_small_workloads_do_not_query_the_driver(monkeypatch, example_index_path):
    monkeypatch.setattr(devices, "find_gpus", lambda: pytest.fail("The driver was queried."))
    build_index([{"title": "Red mug"}], "index")
    assert Index.open(example_index_path).search("rok").hits


@pytest.mark.parametrize("settings", [{"init": 803}, {"gpus": "h", "init": 0}])
def test_build_falls_back_to_the_cpu(configure_driver, settings, caplog, monkeypatch):
    """The second driver reports a healthy GPU, on which torch then fails."""
    configure_driver(**settings)
    monkeypatch.setattr(teacher, "MIN_GPU_TEXTS_PER_CORE", 0)
    assert build_index([{"title": "Red mug"}, {"title": "Garden hose"}], "index").encoded == 2
    assert caplog.messages[-1].startswith("Using the CPU, because no GPU can be used: ")
    assert Index.open("index").search("tuinslang")[0].fields["title"] == "Garden hose"
