"""Compiles every GPU variant with AMD's compiler, which needs no card, and fails on a spill in a
variant that is a default."""

import argparse
import json
import os
import subprocess
import sys
from typing import Any

# Both tile sizes, every fused end, rope, dropout, and heads of 64, 96 and 128.
MODELS = [
    *("--preset", "gpt2", "--layers", "2"),
    *("--block", "standard"),
    *("--block", "simplified:heads=8"),
    *("--block", "standard:heads=6,positions=rope,norm=rms,activation=geglu,dropout=0.1"),
    *("--block", "deep-narrow:vocab=256,context=128,d_model=256,heads=4"),
]


def compile_kernels(tfvk: str, driver: str, chip: str, precision: str) -> list[dict[str, Any]]:
    environment = {**os.environ, "VK_DRIVER_FILES": driver, "RADV_FORCE_FAMILY": chip}
    command = [tfvk, "kernels", "--json", "--all-variants", "--precision", precision, *MODELS]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    kernels: list[dict[str, Any]] = json.loads(done.stdout)["results"]
    return kernels


def spills(kernel: dict[str, Any]) -> dict[str, int]:
    names = ("Spilled VGPRs", "Spilled SGPRs", "Scratch size")
    return {name: kernel["statistics"][name] for name in names if kernel["statistics"][name]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tfvk", default="build/bin/tfvk")
    parser.add_argument("--driver", default="/usr/share/vulkan/icd.d/radeon_icd.x86_64.json")
    parser.add_argument("chips", nargs="*", default=["vega10", "navi21", "gfx1100"])
    args = parser.parse_args()

    failed = False
    for chip in args.chips:
        for precision in ("f32", "f16"):
            kernels = compile_kernels(args.tfvk, args.driver, chip, precision)
            print(f"{chip}, {precision}: {len(kernels)} pipelines")
            for kernel in filter(spills, kernels):
                role = "default" if kernel["default"] else "not a default"
                print(f"  {kernel['name']} {kernel['variant']} ({role}): {spills(kernel)}")
                failed |= kernel["default"]
    sys.exit(failed)


if __name__ == "__main__":
    main()
