"""Writes muon.json: the losses of ten steps of torch.optim.Muon, with AdamW for the rest."""

import json
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent.parent / "tools/peers"))

from exported import export, load, loss_on  # noqa: E402


def losses(case, scale, muon_rate):
    with tempfile.TemporaryDirectory() as folder:
        export(HERE / case, Path(folder))
        model = load(Path(folder))
    weights = model.weights()
    tokens = load_file(HERE / case / "tokens.safetensors")["tokens"].long()
    matrices, tables, rest = [], [], []
    for name, weight in weights.items():
        kind = rest if weight.dim() != 2 else matrices if name.startswith("layers.") else tables
        kind.append(weight.requires_grad_())
    groups = [{"params": tables, "weight_decay": 0.1}, {"params": rest, "weight_decay": 0}]
    optimizers = [
        torch.optim.Muon(matrices, lr=muon_rate, weight_decay=0.1, adjust_lr_fn=scale),
        torch.optim.AdamW(groups, lr=1e-3, betas=(0.9, 0.95)),
    ]
    for _ in range(10):
        loss = loss_on(model, tokens)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        yield round(loss.item(), 6)


if __name__ == "__main__":
    runs = [("standard-pre", "match_rms_adamw", 0.005), ("simplified-sas", "original", 0.01)]
    found = [
        {"case": case, "scale": scale, "rate": rate, "losses": list(losses(case, scale, rate))}
        for case, scale, rate in runs
    ]
    (HERE / "muon.json").write_text(json.dumps({"runs": found}, indent=2) + "\n")
