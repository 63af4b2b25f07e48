"""Trains an export on fixed tokens in PyTorch, and reports as `tfvk run --json` does."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from exported import load, loss_on, parameter_groups
from safetensors.torch import load_file

WARM_UP_STEPS = 2
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def make_step(args: argparse.Namespace) -> Callable[[], torch.Tensor]:
    model = load(args.model).to(args.device)
    windows = load_file(args.tokens)["tokens"].long().to(args.device)
    loss_of = torch.compile(loss_on) if args.compile else loss_on
    groups = parameter_groups(model, weight_decay=0.1, rate=1e-3)
    # torchvulkan runs a fused optimizer on the CPU, so there the default is the fast one.
    fused = None if args.device == "vulkan" else True
    optimizer = torch.optim.AdamW(groups, lr=1e-3, betas=(0.9, 0.95), eps=1e-8, fused=fused)
    scaler = torch.amp.GradScaler(args.device, init_scale=2.0**14, enabled=args.precision == "f16")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast(args.device, DTYPES[args.precision], enabled=args.precision != "f32"):
            loss = loss_of(model, windows)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        return loss.detach()

    return step


def peak_cpu_bytes(args: argparse.Namespace) -> int:
    """The CPU allocator keeps count only under the profiler, so this is a run of its own."""
    with torch.profiler.profile(profile_memory=True) as profiler:
        step = make_step(args)
        step()
        step()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        profiler.export_chrome_trace(str(trace))
        events = json.loads(trace.read_text())["traceEvents"]
    return max(int(e["args"]["Total Allocated"]) for e in events if e.get("name") == "[memory]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--tokens", type=Path, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--precision", choices=DTYPES, required=True)
    parser.add_argument("--device", choices=["cpu", "cuda", "vulkan"], required=True)
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_args()
    if args.device == "vulkan":
        import torchvulkan  # noqa: F401 (importing it registers the device)
    torch.backends.cuda.matmul.allow_tf32 = False
    backend = getattr(torch, args.device)

    step = make_step(args)
    losses = [step() for _ in range(WARM_UP_STEPS)]
    backend.synchronize()
    start = time.perf_counter()
    losses += [step() for _ in range(args.steps - WARM_UP_STEPS)]
    backend.synchronize()
    seconds = (time.perf_counter() - start) / (args.steps - WARM_UP_STEPS)

    batch, window = load_file(args.tokens)["tokens"].shape
    on_cpu = args.device == "cpu"
    name = f"CPU, {torch.get_num_threads()} threads" if on_cpu else backend.get_device_name()
    result = {
        "device": {"name": name, "driver": f"PyTorch {torch.__version__}"},
        "losses": [float(loss) for loss in losses],
        "tokens_per_second": batch * (window - 1) / seconds,
        "peak_device_bytes": peak_cpu_bytes(args) if on_cpu else backend.max_memory_allocated(),
    }
    print(json.dumps({"results": [result]}))


if __name__ == "__main__":
    main()
