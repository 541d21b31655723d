"""Fake GPUs, on which the GPU code runs with torch and FAISS on the CPU."""

import os
from dataclasses import dataclass

import faiss

from xsearch.util import devices
from xsearch.util.devices import Gpu
from xsearch.vectors import gpu_index as gpu_module

FREE_BYTES = 16 << 30


@dataclass(frozen=True)
class FakeGpu(Gpu):
    ordinal: int = 0
    name: str = "Fake"
    free_bytes: int = FREE_BYTES
    torch_device = "cpu"


class CrashingGpu(FakeGpu):
    """Ends the process that uses it, as a fatal CUDA error does."""

    @property
    def torch_device(self):
        os._exit(1)


def create_cpu_index(gpu, dimension, nlist):
    return faiss.index_factory(dimension, f"IVF{nlist},PQ48x4" if nlist else "Flat", faiss.METRIC_INNER_PRODUCT)


def install_fake_gpus(monkeypatch, gpus, index_factory=create_cpu_index):
    monkeypatch.setattr(devices, "find_gpus", lambda: (list(gpus), []))
    monkeypatch.setattr(gpu_module, "create_gpu_index", index_factory)
