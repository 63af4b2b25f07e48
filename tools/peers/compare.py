"""Times tfvk and its peers in turn, on the same weights and tokens, once their losses agree.

Flags that are not listed here choose the model, as they do for `tfvk params`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from exported import BUILT, export
from safetensors.torch import save_file

HERE = Path(__file__).resolve().parent
PEERS = {
    "torch-cpu": ["--device", "cpu"],
    "torch-cuda": ["--device", "cuda"],
    "torch-cuda-compiled": ["--device", "cuda", "--compile"],
    "torchvulkan": ["--device", "vulkan"],
}
LOSS_TOLERANCE = {"f32": 2e-3, "f16": 2e-2, "bf16": 5e-2}
COMPARED_STEPS = 3  # Later ones drift apart by rounding alone.

Result = dict[str, Any]


def first_result(command: list[str]) -> Result:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise RuntimeError(lines[-1])
    result: Result = json.loads(done.stdout)["results"][0]
    return result


@dataclass
class Program:
    name: str
    command: list[str]
    runs: list[Result] = field(default_factory=list)
    failure: str | None = None

    def run(self, expected_losses: list[float] | None, tolerance: float) -> None:
        try:
            result = first_result(self.command)
        except RuntimeError as error:
            self.failure = str(error)
            return
        pairs = zip(result["losses"][:COMPARED_STEPS], expected_losses or [], strict=False)
        if all(abs(own - expected) <= tolerance for own, expected in pairs):
            self.runs.append(result)
        else:
            self.failure = f"its losses are {result['losses']}, and tfvk's {expected_losses}"

    def speeds(self) -> list[float]:
        return [run["tokens_per_second"] for run in self.runs]

    def summary(self, tfvk: "Program") -> Result:
        if self.failure:
            return {"name": self.name, "failure": self.failure}
        ratios = [ours / theirs for ours, theirs in zip(tfvk.speeds(), self.speeds(), strict=True)]
        return {
            "name": self.name,
            "device": self.runs[0]["device"],
            "tokens_per_second": statistics.median(self.speeds()),
            "samples": self.speeds(),
            "tfvk_over_this": statistics.median(ratios),
            "ratios": ratios,
            "peak_device_bytes": self.runs[0]["peak_device_bytes"],
        }


def write_workload(folder: Path, model: Result, batch: int) -> None:
    config = model["config"]
    generator = torch.Generator().manual_seed(0)
    tokens = torch.randint(config["vocab"], (batch, config["context"] + 1), generator=generator)
    (folder / "config.json").write_text(json.dumps(config))
    weights = {  # Both sides load these, so they need only be plausible.
        each["name"]: 0.02 * torch.randn(each["shape"], generator=generator)
        + (len(each["shape"]) == 1 and not each["name"].endswith(".bias"))
        for each in model["tensors"]
    }
    save_file(weights, folder / "model.safetensors")
    save_file({"tokens": tokens.int()}, folder / "tokens.safetensors")


def time_in_turn(args: argparse.Namespace, folder: Path) -> list[Result]:
    plugin = ["--block", args.block.partition(":")[0]]
    export(folder, folder / "exported", *plugin, tfvk=args.tfvk)
    work = ["--tokens", str(folder / "tokens.safetensors")]
    work += ["--steps", str(args.steps), "--precision", args.precision]
    ours = [str(args.tfvk), "run", "--json", "--model", str(folder), *plugin, *work]
    theirs = [sys.executable, str(HERE / "torch_peer.py"), "--model", str(folder / "exported")]
    tfvk = Program("tfvk", ours + (["--device", args.device] if args.device else []))
    peers = [
        Program(name, [*theirs, *work, *PEERS[name]])
        for name in args.peer or ["torch-cuda" if torch.cuda.is_available() else "torch-cpu"]
    ]
    tolerance = LOSS_TOLERANCE[args.precision]
    for index in range(args.rounds):
        print(f"round {index + 1} of {args.rounds}", file=sys.stderr)
        tfvk.run(None, tolerance)
        if tfvk.failure:
            raise RuntimeError(tfvk.failure)
        for peer in peers:
            if not peer.failure:
                peer.run(tfvk.runs[0]["losses"], tolerance)
    return [program.summary(tfvk) for program in (tfvk, *peers)]


def print_table(results: list[Result]) -> None:
    print(f"{'':20} {'tokens/s':>10} {'tfvk / this':>12} {'range':>14} {'MiB':>8}  device")
    for r in results:
        if "failure" in r:
            print(f"{r['name']:20} failed: {r['failure']}")
            continue
        spread = f"{min(r['ratios']):.2f} to {max(r['ratios']):.2f}"
        print(
            f"{r['name']:20} {r['tokens_per_second']:10,.0f} {r['tfvk_over_this']:12.2f}"
            f" {spread:>14} {r['peak_device_bytes'] / 2**20:8,.0f}"
            f"  {r['device']['name']}, {r['device']['driver']}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--peer", action="append", choices=PEERS, help="may repeat")
    parser.add_argument("--tfvk", type=Path, default=BUILT)
    parser.add_argument("--device", help="tfvk's")
    parser.add_argument("--preset", default="small")
    parser.add_argument("--block", default="standard")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--precision", choices=LOSS_TOLERANCE, default="f32")
    parser.add_argument("--steps", type=int, default=10, help="in a run; 2 of them warm up")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    args, settings = parser.parse_known_args()
    if args.steps < COMPARED_STEPS or args.rounds < 1 or args.batch < 1:
        parser.error(f"it takes at least {COMPARED_STEPS} steps, one round and one row")

    params = [str(args.tfvk), "params", "--json", "--preset", args.preset, "--block", args.block]
    try:
        model = first_result([*params, *settings])
        with tempfile.TemporaryDirectory() as folder:
            write_workload(Path(folder), model, args.batch)
            results = time_in_turn(args, Path(folder))
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
    if args.json:
        workload = {"config": model["config"], "batch": args.batch, "precision": args.precision}
        print(json.dumps({**workload, "results": results}, indent=2))
    else:
        print_table(results)
    sys.exit(any("failure" in result for result in results))


if __name__ == "__main__":
    main()
