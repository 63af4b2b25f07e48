"""Writes the cases whose numbers come from transformers' and PyTorch's own modules, in float64."""

import json
import math
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from torch import nn

HERE = Path(__file__).parent
VOCAB, WIDTH, HEADS, LAYERS, FFN, CONTEXT = 37, 24, 3, 2, 40, 20
LENGTHS, SOURCE_LENGTHS = torch.tensor([11, 4, 7]), torch.tensor([5, 13, 9])


def randomized(module):
    for name, p in module.named_parameters():
        is_gain = p.dim() == 1 and not name.endswith("bias")
        p.data = (0.2 * torch.randn_like(p) + is_gain).bfloat16().float()
    return module.double()


def padded_ids(lengths):
    real = torch.arange(int(lengths.max())) < lengths[:, None]
    return torch.randint(VOCAB, real.shape) * real, real


def write_case(name, config, weights, inputs, logits, gradients):
    """`gradients` gives them by tfvk's names, once the backward pass has run."""
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), inputs["targets"].flatten())
    loss.backward()
    expected = {"logits": logits, "loss": loss.reshape(1)}
    expected |= {f"grad.{key}": value for key, value in gradients().items()}
    folder = HERE / name
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    for file, tensors in [
        ("model", weights),
        ("tokens", {key: value.int() for key, value in inputs.items()}),
        ("expected", {key: value.float() for key, value in expected.items()}),
    ]:
        apart = {key: value.detach().contiguous().clone() for key, value in tensors.items()}
        save_file(apart, folder / f"{file}.safetensors")


def named(modules):
    return {f"{name}.{key}": p for name, m in modules.items() for key, p in m.named_parameters()}


def gpt2():
    sizes = {"n_positions": CONTEXT, "n_embd": WIDTH, "n_layer": LAYERS, "n_head": HEADS}
    config = {"model_type": "gpt2", "vocab_size": VOCAB, "n_inner": FFN, **sizes}
    model = randomized(transformers.GPT2LMHeadModel(transformers.GPT2Config(**config))).eval()
    body = model.transformer
    modules = {"final_norm": body.ln_f}
    for i, h in enumerate(body.h):
        own = {"norm1": h.ln_1, "attn.qkv": h.attn.c_attn, "attn.out": h.attn.c_proj}
        own |= {"norm2": h.ln_2, "ffn.up": h.mlp.c_fc, "ffn.down": h.mlp.c_proj}
        modules |= {f"layers.{i}.{name}": m for name, m in own.items()}

    def gradients():
        tables = {"embed.tokens": body.wte.weight.grad, "embed.positions": body.wpe.weight.grad}
        return tables | {name: p.grad.t() for name, p in named(modules).items()}

    ids, targets = torch.randint(VOCAB, (2, 2, 11))
    weights = {name: t.bfloat16() for name, t in model.state_dict().items()}
    write_case(
        "hf-gpt2",
        config,
        weights,
        {"tokens": ids, "targets": targets},
        model(ids).logits,
        gradients,
    )


def bert():
    config = {"model_type": "bert", "vocab_size": VOCAB, "hidden_size": WIDTH, "pad_token_id": None}
    config |= {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "intermediate_size": FFN}
    config |= {"max_position_embeddings": CONTEXT}
    model = randomized(transformers.BertForMaskedLM(transformers.BertConfig(**config))).eval()
    tables, head = model.bert.embeddings, model.cls.predictions
    modules = {"embed.norm": tables.LayerNorm, "head.transform": head.transform.dense}
    modules["head.norm"] = head.transform.LayerNorm
    for i, h in enumerate(model.bert.encoder.layer):
        own = {"attn.out": h.attention.output.dense, "norm1": h.attention.output.LayerNorm}
        own |= {"ffn.up": h.intermediate.dense, "ffn.down": h.output.dense}
        own["norm2"] = h.output.LayerNorm
        modules |= {f"layers.{i}.{name}": m for name, m in own.items()}

    def gradients():
        found = {name: p.grad for name, p in named(modules).items()}
        found["head.bias"] = head.decoder.bias.grad
        for ours, theirs in [
            ("tokens", "word"),
            ("positions", "position"),
            ("types", "token_type"),
        ]:
            found[f"embed.{ours}"] = getattr(tables, f"{theirs}_embeddings").weight.grad
        for i, h in enumerate(model.bert.encoder.layer):
            three = [h.attention.self.query, h.attention.self.key, h.attention.self.value]
            for key in ("weight", "bias"):
                found[f"layers.{i}.attn.qkv.{key}"] = torch.cat(
                    [getattr(m, key).grad for m in three]
                )
        return found

    ids, real = padded_ids(LENGTHS)
    types = torch.randint(2, ids.shape) * real
    targets = torch.randint(VOCAB, ids.shape).where(real & (torch.rand(ids.shape) < 0.5), -100)
    weights = {name: t.float() for name, t in model.state_dict().items() if "decoder" not in name}
    inputs = {"tokens": ids, "targets": targets, "types": types, "lengths": LENGTHS}
    logits = model(ids, attention_mask=real.long(), token_type_ids=types).logits
    write_case("hf-bert", config, weights, inputs, logits, gradients)


def seq2seq():
    model = randomized(nn.Transformer(WIDTH, HEADS, LAYERS, LAYERS, FFN, 0.0, batch_first=True))
    table = randomized(nn.Embedding(VOCAB, WIDTH))

    def tensors(pick):
        found = {"embed.tokens": pick(table.weight)}
        for stack_name, stack in [("encoder", model.encoder), ("decoder", model.decoder)]:
            found |= {
                k: pick(p) for k, p in named({f"{stack_name}.final_norm": stack.norm}).items()
            }
            for i, h in enumerate(stack.layers):
                own = {"attn.out": h.self_attn.out_proj, "ffn.up": h.linear1, "ffn.down": h.linear2}
                own |= {"norm1": h.norm1, "norm2": getattr(h, "norm3", h.norm2)}
                if stack is model.decoder:
                    own |= {"norm_cross": h.norm2, "cross.out": h.multihead_attn.out_proj}
                layer = {name: pick(p) for name, p in named(own).items()}
                for key in ("weight", "bias"):
                    layer[f"attn.qkv.{key}"] = pick(getattr(h.self_attn, f"in_proj_{key}"))
                    if stack is model.decoder:
                        both = pick(getattr(h.multihead_attn, f"in_proj_{key}"))
                        layer |= {f"cross.q.{key}": both[:WIDTH], f"cross.kv.{key}": both[WIDTH:]}
                found |= {f"{stack_name}.layers.{i}.{name}": t for name, t in layer.items()}
        return found

    def embed(ids):
        steps = torch.arange(ids.shape[1], dtype=torch.float64)[:, None]
        angles = steps / 10000 ** (torch.arange(0, WIDTH, 2, dtype=torch.float64) / WIDTH)
        return table(ids) * math.sqrt(WIDTH) + torch.stack(
            [angles.sin(), angles.cos()], -1
        ).flatten(1)

    (ids, real), (source, source_real) = padded_ids(LENGTHS), padded_ids(SOURCE_LENGTHS)
    later = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool).triu(1)
    hidden = model(embed(source), embed(ids), None, later, None, ~source_real, ~real, ~source_real)
    config = {"format": "tfvk", "format_version": 1, "block": "standard", "task": "seq2seq"}
    config |= {"options": {"layout": "post"}, "activation": "relu", "positions": "sinusoidal"}
    config |= {"vocab": VOCAB, "context": CONTEXT, "d_model": WIDTH, "layers": LAYERS}
    config |= {"heads": HEADS, "d_ff": FFN}
    inputs = {"tokens": ids, "targets": torch.randint(VOCAB, ids.shape).where(real, -100)}
    inputs |= {"lengths": LENGTHS, "source": source, "source_lengths": SOURCE_LENGTHS}
    weights = tensors(lambda p: p.half())
    write_case(
        "seq2seq",
        config,
        weights,
        inputs,
        hidden @ table.weight.T,
        lambda: tensors(lambda p: p.grad),
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    gpt2()
    bert()
    seq2seq()
