"""`tfvk train --tokenizer word --epochs N` in PyTorch, to set beside it.

It takes the model and the flags from the run that it is given, starts from its own initial values,
and prints each epoch's validation perplexity and the best epoch's test perplexity.
"""

import argparse
import json
import math
import tempfile
from pathlib import Path
from typing import Any

import torch
from exported import export, load, loss_on, parameter_groups
from torch import Tensor

IGNORED = -100


def read_windows(folder: Path, split: str, ids: dict[str, int], length: int) -> Tensor:
    """[windows, length + 1], in which each token is a target once. The last is padded."""
    (file,) = folder.glob(f"*{split}*")
    lines = file.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    tokens = [ids.get(word, ids["<unk>"]) for line in lines for word in (*line.split(), "<eos>")]
    return torch.tensor(tokens + [IGNORED] * (-(len(tokens) - 1) % length)).unfold(
        0, length + 1, length
    )


def perplexity(model: Any, windows: Tensor, batch: int) -> float:
    def targets(part: Tensor) -> int:
        return int((part[:, 1:] != IGNORED).sum())

    with torch.no_grad():
        total = sum(float(loss_on(model, part)) * targets(part) for part in windows.split(batch))
    return math.exp(total / targets(windows))


def rate_at(step: int, steps: int, flags: dict[str, str]) -> float:
    peak, least, warmup = float(flags["lr"]), float(flags["min-lr"]), int(flags["warmup"])
    if step < warmup:
        return peak * (step + 1) / warmup
    return least + (peak - least) * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the --out of a run")
    last = parser.parse_args().run / "last"
    config = json.loads((last / "config.json").read_text())
    flags = json.loads((last / "training.json").read_text())["recipe"]
    if config["dropout"] or "epochs" not in flags:
        parser.error("it needs a run by --epochs, without dropout")
    words = json.loads((last / "tokenizer.json").read_text())["tokens"]
    ids = {word: index for index, word in enumerate(words)}
    train, valid, test = (
        read_windows(Path(flags["data"]), split, ids, int(flags["context"]))
        for split in ("train", "valid", "test")
    )

    torch.manual_seed(int(flags["seed"]))
    with tempfile.TemporaryDirectory() as folder:
        export(last, Path(folder))
        trained = load(Path(folder))
    model = type(trained)(trained.config)
    groups = parameter_groups(model, float(flags["weight-decay"]), rate=1)
    scales = [group["lr"] for group in groups]
    betas = float(flags["beta1"]), float(flags["beta2"])
    optimizer = torch.optim.AdamW(groups, betas=betas, eps=float(flags["adam-eps"]), fused=True)
    batch, epochs = int(flags["batch"]) * int(flags["accumulate"]), int(flags["epochs"])

    best, best_weights = math.inf, model.state_dict()
    for epoch in range(epochs):
        orders = torch.randperm(len(train)).split(batch)
        for index, rows in enumerate(orders):
            for group, scale in zip(optimizer.param_groups, scales, strict=True):
                group["lr"] = scale * rate_at(
                    epoch * len(orders) + index, epochs * len(orders), flags
                )
            optimizer.zero_grad()
            loss_on(model, train[rows]).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), float(flags["clip"]) or math.inf)
            optimizer.step()
        score = perplexity(model, valid, batch)
        print(f"epoch {epoch + 1}: validation perplexity {score:.2f}", flush=True)
        if score < best:
            best, best_weights = score, {name: w.clone() for name, w in model.state_dict().items()}
    model.load_state_dict(best_weights)
    print(f"test perplexity {perplexity(model, test, batch):.2f}")


if __name__ == "__main__":
    main()
