"""Describe the hardware and the library versions of a benchmark run."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import faiss
import psutil

from xsearch.util.devices import GIBIBYTE, find_gpus
from xsearch.util.parallelism import count_usable_cores
from xsearch.version import VERSION

CPU_INFO_PATH = Path("/proc/cpuinfo")
REPORTED_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "pyarrow")


def describe_machine(device: str) -> dict[str, Any]:
    """Return the `machine` section of `xsearch bench`. If `device` is `cpu`, the GPU driver is not queried."""
    return {
        "processor": _read_processor_name(),
        "cores": count_usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / GIBIBYTE),
        "gpus": len(find_gpus()[0]) if device != "cpu" else 0,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "xsearch": VERSION,
        "faiss": faiss.__version__,
    } | {name: metadata.version(name) for name in REPORTED_LIBRARIES}


def _read_processor_name() -> str:
    if CPU_INFO_PATH.exists():
        for line in CPU_INFO_PATH.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(": ")[2]
    return platform.processor()
