"""A tfvk checkpoint in PyTorch, through the code that `tfvk export` writes."""

import subprocess
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import AutoModelForCausalLM

BUILT = Path(__file__).resolve().parents[2] / "build/bin/tfvk"


def export(checkpoint: Path, out: Path, *flags: str, tfvk: Path = BUILT) -> None:
    command = [str(tfvk), "export", "--code", "--model", str(checkpoint), "--out", str(out), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())


def load(folder: Path) -> Any:
    return AutoModelForCausalLM.from_pretrained(folder, trust_remote_code=True).train()


def loss_on(model: Any, windows: Tensor) -> Tensor:
    """Of [rows, length + 1], in which a negative id is padding."""
    return model(windows[:, :-1].clamp(min=0), shift_labels=windows[:, 1:]).loss


def parameter_groups(model: Any, weight_decay: float, rate: float) -> list[dict[str, Any]]:
    groups: dict[tuple[bool, float], list[Tensor]] = {}
    for each in model.config.parameters.values():
        if not each["frozen"]:
            own = model.get_parameter(each["key"])
            groups.setdefault((each["decays"], each["lr_scale"]), []).append(own)
    return [
        {"params": own, "weight_decay": decays * weight_decay, "lr": scale * rate}
        for (decays, scale), own in groups.items()
    ]
