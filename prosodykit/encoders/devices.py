"""Where models run, and at what precision."""

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_math(device: torch.device) -> torch.autocast:
    """bfloat16 products on a CPU that has instructions for them, where they are several times quicker.

    A GPU keeps float32: these models are too small for it to gain.
    """
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native)
