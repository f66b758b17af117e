"""Where models run, and at what precision."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import threadpool_limits

from prosodykit.errors import import_extra


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def thread_pool(workers: int, threads_each: int) -> Iterator[Executor]:
    """Workers that each compute on so many threads. Leaving the block drops the tasks that have not started."""
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads_each,))
    with threadpool_limits(threads_each):
        try:
            torch.set_num_threads(threads_each)
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)


def fast_math(device: torch.device) -> torch.autocast:
    """bfloat16 products on a CPU that has instructions for them, where they are several times quicker.

    A GPU keeps float32: these models are too small for it to gain.
    """
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and _has_bfloat16(device))


@cache
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Torch can say this only from version 2.11 on.
    return bool(get_host_cpu_features().get("avx512bf16"))


def accelerator() -> Any:
    """An `accelerate.Accelerator` for the large models: bfloat16 where the device has it. T5 overflows in float16.

    Its precision is set once a process, so a program that has chosen one keeps it.
    """
    accelerate = import_extra("accelerate", "recipes")
    if accelerate.state.is_initialized():
        return accelerate.Accelerator()
    return accelerate.Accelerator(mixed_precision="bf16" if _has_bfloat16(best_device()) else "no")
