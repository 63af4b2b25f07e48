"""Times one square product in tfvk and in PyTorch, in turn. On a GPU, PyTorch's is cuBLAS."""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

import torch
from compare import HERE, first_result
from torch_peer import DTYPES


def tfvk_flops(args: argparse.Namespace) -> float:
    """An FFN's first product, of as many tokens as it is wide. Its epilogue is only a ReLU."""
    size = str(args.size)
    model = ["--block", "standard", "--layers", "1", "--heads", "1", "--d-head", "64"]
    model += ["--d-model", size, "--d-ff", size, "--batch", "1", "--context", size]
    model += ["--vocab", "256", "--bias", "false", "--activation", "relu"]
    work = ["--mode", "infer", "--rounds", "6", "--precision", args.precision]
    work += ["--device", args.device] if args.device else []
    kernels = first_result([str(args.tfvk), "bench", "--json", *model, *work])["kernels"]
    product = next(kernel for kernel in kernels if kernel["fused"] == "relu")
    flops: float = product["flops"] / product["seconds"]
    if flops == 0:
        raise RuntimeError("tfvk split that product's depth; give a larger --size")
    return flops


def torch_flops(args: argparse.Namespace, device: str) -> float:
    repeats = 20
    a, b = torch.randn(2, args.size, args.size, device=device).to(DTYPES[args.precision])
    for _ in range(2):  # The first round warms up.
        getattr(torch, device).synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            torch.nn.functional.linear(a, b)
        getattr(torch, device).synchronize()
    return float(2 * args.size**3 * repeats / (time.perf_counter() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tfvk", type=Path, default=HERE.parent.parent / "build/bin/tfvk")
    parser.add_argument("--device", help="tfvk's")
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--precision", choices=DTYPES, default="f16")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if args.rounds < 1 or args.size < 1:
        parser.error("it takes at least one round, and a size of at least 1")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        pairs = [(tfvk_flops(args), torch_flops(args, device)) for _ in range(args.rounds)]
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))

    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(own / other for own, other in pairs)
    if args.json:
        result = {"name": f"torch-{device}", "size": args.size, "tfvk_over_this": ratio}
        print(json.dumps({"results": [{**result, "flops_per_second": pairs}]}, indent=2))
    else:
        print(f"tfvk {ours / 1e9:,.1f} GFLOP/s, torch-{device} {theirs / 1e9:,.1f}: {ratio:.2f}")


if __name__ == "__main__":
    main()
