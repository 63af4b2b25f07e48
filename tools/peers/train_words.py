"""`tfvk train --tokenizer word --epochs N` in PyTorch, to set beside it.

It takes the model and the flags from the run that it is given, starts from its own initial values,
and prints each epoch's validation perplexity and the best epoch's test perplexity.
"""

import argparse
import json
import math
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from transformer import Transformer

IGNORED = -100


def read_windows(folder: Path, split: str, ids: dict[str, int], length: int) -> Tensor:
    """[windows, length + 1], in which each token is a target once. The last is padded."""
    (file,) = folder.glob(f"*{split}*")
    lines = file.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    tokens = [ids.get(word, ids["<unk>"]) for line in lines for word in (*line.split(), "<eos>")]
    return torch.tensor(tokens + [IGNORED] * (-(len(tokens) - 1) % length)).unfold(
        0, length + 1, length
    )


def loss_of(model: Transformer, windows: Tensor, reduction: str) -> Tensor:
    logits = model.logits(windows[:, :-1].clamp(min=0)).flatten(0, 1)
    return functional.cross_entropy(logits, windows[:, 1:].flatten(), reduction=reduction)


def perplexity(model: Transformer, windows: Tensor, batch: int) -> float:
    with torch.no_grad():
        total = sum(float(loss_of(model, part, "sum")) for part in windows.split(batch))
    return math.exp(total / int((windows[:, 1:] != IGNORED).sum()))


def initial_value(name: str, like: Tensor, layers: int) -> Tensor:
    if like.dim() == 1:
        return torch.full_like(like, name.endswith(".weight"))
    adds_to_stream = name.endswith(("attn.out.weight", "ffn.down.weight"))
    return torch.randn_like(like) * 0.02 / math.sqrt(2 * layers if adds_to_stream else 1)


def rate_at(step: int, steps: int, flags: dict[str, str]) -> float:
    peak, least, warmup = float(flags["lr"]), float(flags["min-lr"]), int(flags["warmup"])
    if step < warmup:
        return peak * (step + 1) / warmup
    return least + (peak - least) * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the --out of a run of the standard block")
    last = parser.parse_args().run / "last"
    config = json.loads((last / "config.json").read_text())
    flags = json.loads((last / "training.json").read_text())["recipe"]
    if config["block"] != "standard" or config["dropout"] or "epochs" not in flags:
        parser.error("it needs a run of the standard block by --epochs, without dropout")
    words = json.loads((last / "tokenizer.json").read_text())["tokens"]
    ids = {word: index for index, word in enumerate(words)}
    train, valid, test = (
        read_windows(Path(flags["data"]), split, ids, int(flags["context"]))
        for split in ("train", "valid", "test")
    )

    torch.manual_seed(int(flags["seed"]))
    weights = {
        name: initial_value(name, like, config["layers"]).requires_grad_()
        for name, like in load_file(last / "model.safetensors").items()
    }
    model = Transformer(config, weights)
    groups = [
        {"params": [w for w in weights.values() if w.dim() == rank], "weight_decay": decay}
        for rank, decay in ((2, float(flags["weight-decay"])), (1, 0.0))
    ]
    betas = float(flags["beta1"]), float(flags["beta2"])
    optimizer = torch.optim.AdamW(groups, betas=betas, eps=float(flags["adam-eps"]), fused=True)
    batch, epochs = int(flags["batch"]) * int(flags["accumulate"]), int(flags["epochs"])

    best, best_weights = math.inf, weights
    for epoch in range(epochs):
        orders = torch.randperm(len(train)).split(batch)
        for index, rows in enumerate(orders):
            for group in optimizer.param_groups:
                group["lr"] = rate_at(epoch * len(orders) + index, epochs * len(orders), flags)
            optimizer.zero_grad()
            loss_of(model, train[rows], "mean").backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), float(flags["clip"]) or math.inf)
            optimizer.step()
        score = perplexity(model, valid, batch)
        print(f"epoch {epoch + 1}: validation perplexity {score:.2f}", flush=True)
        if score < best:
            best, best_weights = score, {name: w.detach().clone() for name, w in weights.items()}
    print(f"test perplexity {perplexity(Transformer(config, best_weights), test, batch):.2f}")


if __name__ == "__main__":
    main()
