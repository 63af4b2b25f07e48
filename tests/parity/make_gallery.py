"""Writes a case for each block of the gallery, from its paper's formulas in PyTorch's float64."""

import json
import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn import functional as F

HERE = Path(__file__).parent
VOCAB, WIDTH, HEADS, D_HEAD, FFN, CONTEXT = 11, 12, 6, 4, 14, 40
LENGTHS = torch.tensor([40, 23])


class Standard:
    """A pre-norm transformer. A parameter is drawn when it is first used."""

    layers, options, settings = 2, (), ()

    def __init__(self):
        self.weights, self.aux_loss, self.kept = {}, None, {}
        self.real = torch.arange(CONTEXT) < LENGTHS[:, None]
        self.distance = torch.arange(CONTEXT)[:, None] - torch.arange(CONTEXT)
        self.seen = (self.distance >= 0) & self.real[:, None, None]

    def param(self, name, *shape, mean=0.0):
        name = self.prefix + name
        if name not in self.weights:
            drawn = (mean + 0.3 * torch.randn(shape)).bfloat16()
            self.weights[name] = drawn.double().requires_grad_()
        return self.weights[name]

    def dense(self, name, x, channels):
        weight = self.param(f"{name}.weight", channels, x.shape[-1])
        return F.linear(x, weight, self.param(f"{name}.bias", channels))

    def norm(self, name, x):
        weight = self.param(f"{name}.weight", WIDTH, mean=1)
        return F.layer_norm(x, [WIDTH], weight, self.param(f"{name}.bias", WIDTH), 1e-5)

    def rms_norm(self, name, x):
        return F.rms_norm(x, x.shape[-1:], self.param(f"{name}.weight", x.shape[-1], mean=1), 1e-5)

    def weigh(self, scores):
        return scores.masked_fill(~self.seen, -math.inf).softmax(-1)

    def attention_map(self, q, k, heads):
        q, k = by_head(q, heads), by_head(k, heads)
        return self.weigh(q @ k.mT / math.sqrt(q.shape[-1]))

    def attend(self, x, q, k, v):
        return joined(self.attention_map(q, k, HEADS) @ by_head(v, HEADS))

    def attention(self, x):
        q, k, v = self.dense("attn.qkv", x, 3 * HEADS * D_HEAD).chunk(3, -1)
        return self.dense("attn.out", self.attend(x, q, k, v), WIDTH)

    def activate(self, up):
        return F.gelu(up, approximate="tanh")

    def ffn(self, x):
        return self.dense("ffn.down", self.activate(self.dense("ffn.up", x, FFN)), WIDTH)

    def layer(self, x):
        x = x + self.attention(self.norm("norm1", x))
        return x + self.ffn(self.norm("norm2", x))

    def positions(self):
        return self.param("embed.positions", CONTEXT, WIDTH)

    def embedded(self, x):
        return x

    def final_norm(self, x):
        self.prefix = ""
        return self.norm("final_norm", x)

    def logits(self, ids):
        self.prefix = ""
        table = self.param("embed.tokens", VOCAB, WIDTH)
        x = self.embedded(table[ids] + self.positions())
        for index in range(self.layers):
            self.index, self.prefix = index, f"layers.{index}."
            x = self.layer(x)
        return self.final_norm(x) @ table.T


def by_head(x, heads):
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def joined(x):
    return x.transpose(1, 2).flatten(2)


class GatedAttention(Standard):
    def attend(self, x, q, k, v):
        return super().attend(x, q, k, v) * self.dense("attn.gate", x, HEADS * D_HEAD).sigmoid()


class Differential(Standard):
    def attend(self, x, q, k, v):
        start = 0.8 - 0.6 * math.exp(-0.3 * self.index)
        q1, k1, q2, k2 = (self.param(f"attn.lambda_{n}", D_HEAD) for n in ("q1", "k1", "q2", "k2"))
        weight = (q1 @ k1).exp() - (q2 @ k2).exp() + start
        first, second = self.attention_map(q, k, HEADS).chunk(2, 1)
        y = (first - weight * second) @ by_head(v, HEADS // 2)
        return joined(self.rms_norm("attn.norm", y) * (1 - start))


class ValueResidual(Standard):
    layers = 3

    def attend(self, x, q, k, v):
        first = self.kept.setdefault("v", v)
        if self.index > 0:
            v = self.param("attn.lambda_first", 1) * first + self.param("attn.lambda_own", 1) * v
        return super().attend(x, q, k, v)


class Dyt(Standard):
    settings, options = (("final_norm", False),), (("form", "language"),)

    def embedded(self, x):
        return self.param("embed.scale", 1, mean=2) * x

    def norm(self, name, x):
        squashed = torch.tanh(self.param(f"{name}.alpha", 1, mean=1) * x)
        return self.param(f"{name}.weight", WIDTH, mean=1) * squashed

    def final_norm(self, x):
        return self.norm("norm_final", x)


class Canon(Standard):
    def canon(self, place, x):
        taps, channels = 4, x.shape[-1]
        kernel = self.param(f"canon.{place}", taps, channels).flip(0).T[:, None]
        return x + F.conv1d(F.pad(x.mT, (taps - 1, 0)), kernel, groups=channels).mT

    def norm(self, name, x):
        normed = super().norm(name, x)
        return normed if name == "final_norm" else self.canon(name, normed)

    def attend(self, x, q, k, v):
        return super().attend(x, self.canon("q", q), self.canon("k", k), self.canon("v", v))

    def activate(self, up):
        return super().activate(self.canon("up", up))


class SlidingWindow(Standard):
    options = (("window", 7), ("sink_tokens", 2))

    def weigh(self, scores):
        seen = self.seen & ((self.distance < 7) | (torch.arange(CONTEXT) < 2))
        sinks = self.param("attn.sinks", HEADS)[:, None, None].expand(*scores.shape[:3], 1)
        return torch.cat([scores.masked_fill(~seen, -math.inf), sinks], -1).softmax(-1)[..., :-1]


class Alibi(Standard):
    settings = (("positions", "none"),)

    def positions(self):
        return 0

    def weigh(self, scores):
        # Four heads' slopes, and then every other one of eight heads'.
        slopes = 2 ** -torch.tensor([2.0, 4, 6, 8, 1, 3])
        return super().weigh(scores - slopes[:, None, None] * self.distance)


class LatentAttention(Standard):
    options, settings = (("latent", 5), ("own_rope", "false")), (("positions", "rope"),)

    def positions(self):
        return 0

    def rope(self, x):
        pairs = x.shape[-1] // 2
        angles = torch.arange(CONTEXT)[:, None] * 1e4 ** (-torch.arange(pairs).double() / pairs)
        turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
        return torch.cat([turned.real, turned.imag], -1)

    def attention(self, x):
        d_rope = D_HEAD // 2
        q = by_head(self.dense("attn.q", x, HEADS * (d_rope + D_HEAD)), HEADS)
        latent = self.rms_norm("attn.latent_norm", self.dense("attn.latent", x, 5))
        k_rope = self.rope(self.dense("attn.k_rope", x, d_rope))[:, None]
        k, v = (by_head(self.dense(f"attn.{n}", latent, HEADS * D_HEAD), HEADS) for n in "kv")
        scores = self.rope(q[..., :d_rope]) @ k_rope.mT + q[..., d_rope:] @ k.mT
        y = self.weigh(scores / math.sqrt(d_rope + D_HEAD)) @ v
        return self.dense("attn.out", joined(y), WIDTH)


class Experts(Standard):
    options = (("experts", 5), ("top_k", 2), ("balance", 0.5))

    def each_expert(self, name, x, channels):
        weight = self.param(f"{name}.weight", 5, channels, x.shape[-1])
        return torch.einsum("btei,eoi->bteo", x, weight) + self.param(f"{name}.bias", 5, channels)

    def ffn(self, x):
        scores = x @ self.param("ffn.router.weight", 5, WIDTH).T
        top = scores.topk(2)
        gates = torch.zeros_like(scores).scatter(-1, top.indices, top.values.softmax(-1))
        shares = (gates > 0)[self.real].double().mean(0) / 2
        loss = 0.5 * 5 * shares @ scores.softmax(-1)[self.real].mean(0)
        self.aux_loss = loss + (self.aux_loss or 0)
        up = self.each_expert("ffn.up", x[:, :, None].expand(-1, -1, 5, -1), FFN)
        return (gates[..., None] * self.each_expert("ffn.down", self.activate(up), WIDTH)).sum(2)


class SharedLayers(Standard):
    layers, options = 5, (("distinct", 2),)

    def layer(self, x):
        self.prefix = f"layers.{self.index % 2}."
        return super().layer(x)


class UNet(Standard):
    layers = 4

    def layer(self, x):
        skips = self.kept.setdefault("skips", [])
        if self.index >= self.layers // 2:
            return super().layer(x + self.param("skip.gain", 1, mean=1) * skips.pop())
        skips.append(super().layer(x))
        return skips[-1]


class MinGru(Standard):
    options = (("positive", "true"),)

    def attention(self, x):
        z = self.dense("attn.z", x, HEADS * D_HEAD).sigmoid()
        fresh = self.dense("attn.h", x, HEADS * D_HEAD)
        fresh = torch.where(fresh < 0, fresh.sigmoid(), fresh + 0.5)
        states = [0]
        for t in range(CONTEXT):
            states.append((1 - z[:, t]) * states[-1] + z[:, t] * fresh[:, t])
        return self.dense("attn.out", torch.stack(states[1:], 1), WIDTH)


def project(model, name, x, channels):
    return F.linear(x, model.param(f"attn.{name}.weight", channels, x.shape[-1]))


def short_conv(model, x, bias=False):
    kernel = model.param("attn.conv.weight", 4, x.shape[-1]).flip(0).T[:, None]
    added = model.param("attn.conv.bias", x.shape[-1]) if bias else None
    return F.silu(F.conv1d(F.pad(x.mT, (3, 0)), kernel, added, groups=x.shape[-1]).mT)


def delta_rule(model, qkv, step, beta):
    """`step` is for each head, or for each of its channels."""
    qkv = short_conv(model, qkv)
    q, k, v = qkv.unflatten(-1, (3, HEADS, D_HEAD)).unbind(2)
    q, k = (each * (each.square().sum(-1, keepdim=True) + 1e-6).rsqrt() for each in (q, k))
    step = F.softplus(step + model.param("attn.dt_bias", step.shape[-1], mean=-2))
    decay = (
        -model.param("attn.A_log", HEADS).exp()[:, None] * step.unflatten(-1, (HEADS, -1))
    ).exp()
    beta = beta.sigmoid()[..., None, None]
    state, results = torch.zeros(D_HEAD, D_HEAD), []
    for t in range(CONTEXT):
        key = k[:, t, :, :, None]
        state = (torch.eye(D_HEAD) - beta[:, t] * key @ key.mT) @ (decay[:, t, :, :, None] * state)
        state = state + beta[:, t] * key @ v[:, t, :, None]
        results.append((q[:, t, :, None] @ state)[:, :, 0] / math.sqrt(D_HEAD))
    return model.rms_norm("attn.norm", torch.stack(results, 1)).flatten(2)


class GatedDeltanet(Standard):
    layers, options = 3, (("attention_every", 2),)

    def attention(self, x):
        if self.index == 1:
            return super().attention(x)
        y = delta_rule(
            self,
            project(self, "in", x, 3 * HEADS * D_HEAD),
            project(self, "decay", x, HEADS),
            project(self, "beta", x, HEADS),
        )
        return self.dense("attn.out", y * F.silu(project(self, "gate", x, HEADS * D_HEAD)), WIDTH)


class KimiDelta(Standard):
    def attention(self, x):
        widths = [3 * HEADS * D_HEAD, D_HEAD, D_HEAD, HEADS]
        qkv, decay, gate, beta = project(self, "in", x, sum(widths)).split(widths, -1)
        y = delta_rule(self, qkv, project(self, "decay", decay, HEADS * D_HEAD), beta)
        return self.dense(
            "attn.out", y * self.dense("attn.gate", gate, HEADS * D_HEAD).sigmoid(), WIDTH
        )


class Mamba(Standard):
    options = (("state", 5),)

    def attention(self, x):
        heads, width = 2 * HEADS, 2 * HEADS * D_HEAD
        u, b, c = short_conv(self, project(self, "in", x, width + 10), True).split(
            [width, 5, 5], -1
        )
        dt = F.softplus(
            project(self, "dt", x, heads) + self.param("attn.dt_bias", heads, mean=-2)
        ).mT
        # The paper's dual form: attention with a decay in place of the softmax.
        total = (-self.param("attn.A_log", heads).exp()[:, None] * dt).cumsum(-1)
        decay = (
            (total[..., None] - total[:, :, None]).masked_fill(self.distance < 0, -math.inf).exp()
        )
        u = by_head(u, heads)
        y = (decay * (c @ b.mT)[:, None]) @ (dt[..., None] * u) + self.param("attn.D", heads)[
            :, None, None
        ] * u
        y = self.rms_norm("attn.norm", joined(y) * F.silu(project(self, "gate", x, width)))
        return self.dense("attn.out", y, WIDTH)


class HyperConnections(Standard):
    def connect(self, name, streams, part):
        flat = F.rms_norm(streams.flatten(2), [4 * WIDTH], eps=1e-5)
        gains = self.param(f"hyper.{name}.gains", 3).repeat_interleave(torch.tensor([4, 4, 16]))
        z = F.linear(flat, self.param(f"hyper.{name}.weight", 24, 4 * WIDTH)) * gains
        pre, post, mix = (z + self.param(f"hyper.{name}.bias", 24)).split([4, 4, 16], -1)
        mix = mix.unflatten(-1, (4, 4)).softmax(-1) + 1e-6
        for axis in [-2] + [-1, -2] * 19:
            mix = mix / (mix.sum(axis, keepdim=True) + 1e-6)
        y = part(((pre.sigmoid() + 1e-6)[..., None] * streams).sum(2))
        return mix.mT @ streams + 2 * post.sigmoid()[..., None] * y[:, :, None]

    def embedded(self, x):
        return x[:, :, None].expand(-1, -1, 4, -1)

    def layer(self, x):
        x = self.connect("attn", x, lambda x: self.attention(self.norm("norm1", x)))
        return self.connect("ffn", x, lambda x: self.ffn(self.norm("norm2", x)))

    def final_norm(self, x):
        return super().final_norm(x.sum(2))


class AttentionResiduals(Standard):
    layers, options = 3, (("groups", 2),)

    def read(self, name, partial):
        values = torch.stack([*self.kept.setdefault("ended", []), partial])
        if len(values) == 1:
            return partial
        keys = F.rms_norm(values, [WIDTH], self.param(f"residual.{name}.gain", WIDTH, mean=1), 1e-6)
        return (
            (keys @ self.param(f"residual.{name}.query", WIDTH)).softmax(0)[..., None] * values
        ).sum(0)

    def layer(self, partial):
        x = self.read("attn", partial)
        if self.index % 2 == 0:
            self.kept["ended"].append(partial)
            partial = 0
        partial = partial + self.attention(self.norm("norm1", x))
        return partial + self.ffn(self.norm("norm2", self.read("ffn", partial)))

    def final_norm(self, x):
        return super().final_norm(self.read("head", x))


class Forgetting(Standard):
    def attend(self, x, q, k, v):
        self.total = F.logsigmoid(self.dense("attn.forget", x, HEADS)).cumsum(1).mT
        return super().attend(x, q, k, v)

    def weigh(self, scores):
        return super().weigh(scores + self.total[..., None] - self.total[:, :, None])


def scrambled(x):
    for shift, factor in [(16, 0x7FEB352D), (15, 0x846CA68B)]:
        x = (x ^ x >> shift) * factor & 0xFFFFFFFF
    return x ^ x >> 16


class Engram(Standard):
    options = (("rows", 29),)

    def lookup(self, table):
        place = table
        for back in range(2 + table // 4):
            place = (
                scrambled(scrambled(place + 0x9E3779B9) ^ F.pad(self.ids, (back, -back))) % 2**24
            )
        return self.param(f"engram.table{table}", 29, 2)[place % 29]

    def layer(self, x):
        if self.index == 1:
            memory = torch.cat([self.lookup(table) for table in range(8)], -1)
            key = self.rms_norm("engram.key_norm", self.dense("engram.key", memory, WIDTH))
            fit = (key * self.rms_norm("engram.query_norm", x)).sum(-1, keepdim=True) / math.sqrt(
                WIDTH
            )
            gate = (fit.abs().clamp_min(1e-6).sqrt() * fit.sign()).sigmoid()
            value = gate * self.dense("engram.value", memory, WIDTH)
            kernel = self.param("engram.conv", 4 * WIDTH).view(4, WIDTH).flip(0).T[:, None]
            normed = F.pad(self.rms_norm("engram.conv_norm", value).mT, (9, 0))
            x = x + value + F.silu(F.conv1d(normed, kernel, dilation=3, groups=WIDTH).mT)
        return super().layer(x)


class MultiToken(Standard):
    layers = 3

    def layer(self, x):
        if self.index < 2:
            return super().layer(x)
        table = self.weights["embed.tokens"]
        both = [
            self.norm("next.state_norm", x),
            self.norm("next.token_norm", table[self.targets.clamp(0)]),
        ]
        y = self.norm(
            "next.norm", super().layer(self.dense("next.join", torch.cat(both, -1), WIDTH))
        )
        self.aux_loss = 0.3 * F.cross_entropy(
            (y @ table.T)[:, :-1].flatten(0, 1), self.targets[:, 1:].flatten()
        )
        return x


class SparseAttention(Standard):
    options = (("block", 4), ("chosen", 5), ("window", 6))

    def attend(self, x, q, k, v):
        q, k, v = (by_head(each, HEADS) for each in (q, k, v))
        pooled_k, pooled_v = (each.unflatten(2, (-1, 4)).mean(3) for each in (k, v))
        tokens, blocks = torch.arange(CONTEXT)[:, None], torch.arange(CONTEXT // 4)
        ended = 4 * blocks + 3 <= tokens
        weights = (q @ pooled_k.mT / 2).masked_fill(~ended, -1e30).softmax(-1) * ended
        always = (blocks == 0) | (blocks == tokens // 4) | (blocks == tokens // 4 - 1)
        chosen = torch.zeros_like(weights).scatter(
            -1, weights.masked_fill(always, 2).topk(5).indices, 1
        )
        masks = [chosen.repeat_interleave(4, -1) == 0, self.distance >= 6]
        maps = [
            (q @ k.mT / 2).masked_fill(mask | (self.distance < 0), -math.inf).softmax(-1)
            for mask in masks
        ]
        gates = (
            by_head(self.dense("attn.gates", x, 3 * HEADS).sigmoid(), 3)
            .transpose(0, 1)
            .mT[..., None]
        )
        return joined((gates * torch.stack([weights @ pooled_v, maps[0] @ v, maps[1] @ v])).sum(0))


def write_case(kind):
    name = "".join(f"-{c.lower()}" if c.isupper() else c for c in kind.__name__)[1:]
    torch.manual_seed(0)
    model = kind()
    ids = torch.randint(VOCAB, model.real.shape) * model.real
    targets = torch.randint(VOCAB, ids.shape).masked_fill(~model.real, -100)
    model.ids, model.targets = ids, targets
    logits = model.logits(ids)
    loss = F.cross_entropy(logits.flatten(0, 1), targets.flatten())
    (loss + (model.aux_loss or 0)).backward()

    expected = {"logits": logits, "loss": loss.reshape(1)}
    expected |= {f"grad.{key}": weight.grad for key, weight in model.weights.items()}
    if model.aux_loss:
        expected["aux_loss"] = model.aux_loss.reshape(1)
    config = {"format": "tfvk", "format_version": 1, "block": name, "options": dict(kind.options)}
    config |= {"vocab": VOCAB, "context": CONTEXT, "d_model": WIDTH, "layers": kind.layers}
    config |= {"heads": HEADS, "d_head": D_HEAD, "d_ff": FFN, **dict(kind.settings)}
    folder = HERE / "gallery" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    for file, tensors in [
        ("model", {key: value.bfloat16() for key, value in model.weights.items()}),
        ("tokens", {"tokens": ids.int(), "targets": targets.int(), "lengths": LENGTHS.int()}),
        ("expected", {key: value.float() for key, value in expected.items()}),
    ]:
        apart = {key: value.detach().contiguous() for key, value in tensors.items()}
        save_file(apart, folder / f"{file}.safetensors")


if __name__ == "__main__":
    for block in Standard.__subclasses__():
        write_case(block)
