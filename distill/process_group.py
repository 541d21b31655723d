"""Coordinate the training processes under torchrun or accelerate. A single process is a group of world size 1."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from xsearch.util.devices import Gpu, GpuError

# The other ranks block in a collective operation while the main process (rank 0) prepares data.
PROCESS_GROUP_TIMEOUT = timedelta(hours=6)


@dataclass(frozen=True)
class ProcessGroup:
    rank: int
    world_size: int
    device: torch.device
    # The NCCL group that all-reduces gradients on GPUs. All other communication uses the default Gloo group.
    gradient_group: Any = None

    @property
    def is_main_process(self) -> bool:
        return self.rank == 0

    @property
    def batch_shard(self) -> slice:
        """The slice of each batch that this process trains on."""
        return slice(self.rank, None, self.world_size)

    def all_reduce_mean(self, tensor: torch.Tensor) -> torch.Tensor:
        """Average `tensor` over all processes, in place, and return it."""
        if self.world_size > 1:
            distributed.all_reduce(tensor, group=self.gradient_group)
            tensor /= self.world_size
        return tensor

    def all_reduce_max(self, *values: float) -> list[float]:
        """Return the maximum of each of `values` over all processes."""
        if self.world_size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
        return tensor.tolist()

    def broadcast_bytes(self, load_bytes: Callable[[], bytes]) -> bytes:
        """Call `load_bytes` in the main process, and return its result in every process.

        The bytes are sent as a tensor, because torch's object broadcast uses pickle.
        """
        data = load_bytes() if self.is_main_process else b""
        if self.world_size == 1:
            return data
        (length,) = self.all_reduce_max(len(data))
        # One byte of padding is added, because `torch.frombuffer` rejects an empty buffer.
        tensor = torch.frombuffer(bytearray(data.ljust(int(length) + 1)), dtype=torch.uint8)
        distributed.broadcast(tensor, 0)
        return tensor.numpy().tobytes()[:-1]


def is_main_process() -> bool:
    """Return whether this process has rank 0. It can be called before the process group is initialized."""
    return os.environ.get("RANK", "0") == "0"


def select_local_gpu(gpus: list[Gpu]) -> Gpu:
    """Return the GPU for this process's local rank, among the usable `gpus` of its machine."""
    process_count = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    if len(gpus) < process_count:
        raise GpuError(f"{process_count} training processes need one GPU each, and {len(gpus)} can be used")
    return gpus[int(os.environ.get("LOCAL_RANK", "0"))]


@contextmanager
def init_process_group(gpu: Gpu | None) -> Iterator[ProcessGroup]:
    """Yield the process group. Its device is `gpu` if every process has a GPU, and otherwise the CPU."""
    world_size = int(os.environ.get("WORLD_SIZE", "1"))
    cpu = torch.device("cpu")
    device = torch.device(gpu.torch_device) if gpu else cpu
    if gpu:
        torch.cuda.set_device(device)
    if world_size == 1:
        yield ProcessGroup(rank=0, world_size=1, device=device)
        return
    distributed.init_process_group("gloo", timeout=PROCESS_GROUP_TIMEOUT)
    try:
        group = ProcessGroup(distributed.get_rank(), world_size, cpu)
        (is_any_gpu_missing,) = group.all_reduce_max(gpu is None)
        if not is_any_gpu_missing:
            nccl_group = distributed.new_group(backend="nccl", timeout=PROCESS_GROUP_TIMEOUT)
            group = ProcessGroup(group.rank, world_size, device, nccl_group)
        yield group
        # Without this barrier, a process that fails at exit makes the launcher kill rank 0 while it is still saving.
        distributed.barrier()
    finally:
        # A training task that outlives the group keeps the group's threads running, and they abort the process at exit.
        gc.collect()
        distributed.destroy_process_group()
