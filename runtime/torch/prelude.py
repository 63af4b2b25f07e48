"""What surrounds the layers in an exported model, and the calls that they make.

An export has these imports, its layers, and the definitions that it needs.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationMixin, PretrainedConfig, PreTrainedModel
from transformers import modeling_outputs as outputs

TABLES: dict[Any, list[Tensor]] = {}
STEPS: list[tuple[str, Any]] = []


class TfvkConfig(PretrainedConfig):
    """`settings` are tfvk's. `parameters` has each one's shape, first values and decay."""

    model_type = "tfvk"


class Weights:
    """The parameters whose names start with a prefix."""

    def __init__(self, run: "Run", prefix: str) -> None:
        self.run, self.prefix, self.settings = run, prefix, run.settings

    def __getitem__(self, name: str) -> Tensor:
        return self.run.weights[self.prefix + name]

    def bias(self, name: str) -> Tensor | None:
        return self[f"{name}.bias"] if self.settings["bias"] else None

    def dense(self, name: str, x: Tensor) -> Tensor:
        return self.run.linear(x, self[f"{name}.weight"], self.bias(name))

    def norm(
        self, name: str | None, x: Tensor, kind: str = "", heads: int = 1, eps: float = 0
    ) -> Tensor:
        rows, eps = x.unflatten(-1, (heads, -1)), eps or self.settings["norm_eps"]
        weight = self[f"{name}.weight"].to(x.dtype) if name else None
        if (kind or self.settings["norm"]) == "rms":
            return F.rms_norm(rows, rows.shape[-1:], weight, eps).flatten(-2)
        bias = self.bias(name) if name else None
        bias = None if bias is None else bias.to(x.dtype)
        return F.layer_norm(rows, rows.shape[-1:], weight, bias, eps).flatten(-2)


class Run:
    """One pass through a stack of layers. Inside it, each row's padding follows its tokens."""

    def __init__(
        self, model: "TfvkModel", ids: Tensor, mask: Tensor | None, causal: bool, least: int = 0
    ) -> None:
        self.config, self.settings = model.config, model.config.settings
        self.weights, self.training, self.causal = model.weights(), model.training, causal
        self.batch, self.device = len(ids), ids.device
        self.length = max(ids.shape[1], least, self.config.least_length)
        self.order = None if mask is None else (mask == 0).byte().argsort(stable=True)
        self.is_real = self.pack(torch.ones_like(ids) if mask is None else mask) != 0
        self.ids = self.pack(ids)
        self.targets = torch.full_like(self.ids, -1)
        self.kept: dict[tuple[str, int], Tensor] = {}
        self.aux_loss: Tensor = 0.0
        self.encoded = self.source_is_real = self.chosen = self.gates = torch.empty(0)

    def pack(self, x: Tensor, padding: int = 0) -> Tensor:
        if self.order is not None:
            x = x[self.arange(self.batch).long()[:, None], self.order]
        return F.pad(x, (0, 0) * (x.dim() - 2) + (0, self.length - x.shape[1]), value=padding)

    def unpack(self, x: Tensor, length: int) -> Tensor:
        if self.order is None:
            return x[:, :length]
        return x[self.arange(self.batch).long()[:, None], self.order.argsort()]

    def constant(self, values: Any) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, dtype=torch.float32, device=self.device)

    def dropout(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.settings["dropout"], self.training)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """A weight [experts, out, in] is for routed rows."""
        if weight.dim() == 2:
            return F.linear(x, weight, bias)
        y = x.new_zeros(len(x), weight.shape[1])
        for expert, own in enumerate(weight):
            rows = (self.chosen.flatten() == expert).nonzero()[:, 0]
            y[rows] = F.linear(x[rows], own, None if bias is None else bias[expert]).to(y.dtype)
        return y

    def head(self) -> Tensor:
        return self.weights["embed.tokens" if self.settings["tie_embeddings"] else "head.weight"]

    def follow(self, prefix: str, x: Tensor) -> Tensor:
        for own, function in STEPS:
            if own.startswith(prefix):
                x = function(self, Weights(self, own.partition(":")[2]), x)
        return x

    def stack(self, stack: str, types: Tensor | None = None) -> Tensor:
        settings, p = self.settings, Weights(self, stack)
        x = F.embedding(self.ids, self.weights["embed.tokens"])
        if settings["positions"] == "learned":
            x = x + self.weights["embed.positions"][: self.length]
        if settings["positions"] == "sinusoidal":
            cos, sin = waves(self.length, x.shape[-1], 10000, 1, x.device, x.dtype)
            table = torch.stack([sin, cos], -1).flatten(1)[:, : x.shape[-1]]
            x = x * math.sqrt(x.shape[-1]) + table
        if settings["token_types"] and stack != "encoder.":
            kinds = torch.zeros_like(self.ids) if types is None else self.pack(types)
            x = x + F.embedding(kinds, self.weights["embed.types"])
        x = self.dropout(p.norm("embed.norm", x) if settings["embed_norm"] else x)
        x = self.follow(f"layer:{stack}", x)
        return p.norm("final_norm", x) if settings["final_norm"] else x


class TfvkModel(PreTrainedModel):
    config_class = TfvkConfig
    accepts_loss_kwargs = False

    def __init__(self, config: TfvkConfig) -> None:
        super().__init__(config)
        for each in config.parameters.values():
            *modules, name = each["key"].split(".")
            owner: nn.Module = self
            for module in modules:
                if not hasattr(owner, module):
                    owner.add_module(module, nn.Module())
                owner = getattr(owner, module)
            values, first = torch.zeros(each["shape"]), 0
            for rows, mean, std in each["init"]:
                values[first : first + rows].normal_(mean, std)
                first += rows
            owner.register_parameter(name, nn.Parameter(values, not each["frozen"]))
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        """They have their first values already."""

    def weights(self) -> dict[str, Tensor]:
        """By tfvk's names."""
        own = dict(self.named_parameters())
        return {
            name: own[each["key"]].detach() if each["frozen"] else own[each["key"]]
            for name, each in self.config.parameters.items()
        }

    def precision(self) -> Any:
        """Ids and constants stay in fp32, whatever the weights are."""
        if self.dtype.itemsize > 2:
            return torch.set_grad_enabled(torch.is_grad_enabled())
        return torch.autocast(self.device.type, self.dtype)

    def predict(
        self, run: Run, stack: str, labels: Tensor | None, types: Tensor | None = None
    ) -> tuple[Tensor | None, Tensor]:
        """The loss has the gradient of the block's own losses too, but not their value."""
        settings, p = run.settings, Weights(run, "")
        if labels is not None:
            run.targets = run.pack(labels, -1).clamp(min=-1).where(run.is_real, -1)
        with self.precision():
            x = run.stack(stack, types)
            if settings["head_transform"]:
                x = activate(p.dense("head.transform", x), settings["activation"])
                x = p.norm("head.norm", x)
            logits = F.linear(x, run.head(), p["head.bias"] if settings["head_bias"] else None)
            logits = run.follow("logits:", logits.flatten(0, 1))
        loss = None
        if labels is not None:
            loss = F.cross_entropy(logits.float(), run.targets.flatten(), ignore_index=-1)
            loss = loss + gradient_alone(run.aux_loss)
        return loss, logits.unflatten(0, run.ids.shape)


class TfvkForCausalLM(TfvkModel, GenerationMixin):
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        shift_labels: Tensor | None = None,
        **_: Any,
    ) -> outputs.CausalLMOutputWithPast:
        if shift_labels is None and labels is not None:
            shift_labels = F.pad(labels[:, 1:], (0, 1), value=-100)
        run = Run(self, input_ids, attention_mask, causal=True)
        loss, logits = self.predict(run, "", shift_labels)
        return outputs.CausalLMOutputWithPast(loss, run.unpack(logits, input_ids.shape[1]))

    def prepare_inputs_for_generation(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **_: Any
    ) -> dict[str, Any]:
        """There is no cache, so each step reads the whole text."""
        return {"input_ids": input_ids, "attention_mask": attention_mask}


class TfvkForMaskedLM(TfvkModel):
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **_: Any,
    ) -> outputs.MaskedLMOutput:
        run = Run(self, input_ids, attention_mask, causal=False)
        loss, logits = self.predict(run, "", labels, token_type_ids)
        return outputs.MaskedLMOutput(loss, run.unpack(logits, input_ids.shape[1]))


class TfvkForSequenceClassification(TfvkModel):
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **_: Any,
    ) -> outputs.SequenceClassifierOutput:
        run = Run(self, input_ids, attention_mask, causal=False)
        settings, p = run.settings, Weights(run, "classifier.")
        with self.precision():
            x = run.stack("", token_type_ids)[:, 0]
            x = run.dropout(p.dense("pool", x).tanh() if settings["head_transform"] else x)
            logits = F.linear(x, p["weight"], p["bias"] if settings["head_bias"] else None)
        if labels is None:
            return outputs.SequenceClassifierOutput(logits=logits)
        if settings["classes"] == 1:
            loss = F.mse_loss(logits.float().flatten(), labels.flatten())
        else:
            loss = F.cross_entropy(logits.float(), labels)
        return outputs.SequenceClassifierOutput(loss + gradient_alone(run.aux_loss), logits)


class TfvkForSeq2SeqLM(TfvkModel, GenerationMixin):
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        encoder_outputs: Any = None,
        **_: Any,
    ) -> outputs.Seq2SeqLMOutput:
        source: Tensor = input_ids if encoder_outputs is None else encoder_outputs[0]
        ids: Tensor = decoder_input_ids
        if ids is None and labels is not None:
            ids = F.pad(
                labels[:, :-1].clamp(min=0), (1, 0), value=self.config.decoder_start_token_id
            )
        encoder = Run(self, source, attention_mask, causal=False, least=ids.shape[1])
        run = Run(self, ids, decoder_attention_mask, causal=True, least=encoder.length)
        with self.precision():
            run.encoded = encoder.stack("encoder.")
        run.source_is_real, run.aux_loss = encoder.is_real, encoder.aux_loss
        loss, logits = self.predict(run, "decoder.", labels)
        return outputs.Seq2SeqLMOutput(loss, run.unpack(logits, ids.shape[1]))

    def get_encoder(self, *_: Any, **__: Any) -> nn.Module:
        """There is no cache, so generation only hands the source's ids on."""

        class Source(nn.Module):
            def forward(self, input_ids: Tensor, **_: Any) -> outputs.BaseModelOutput:
                return outputs.BaseModelOutput(input_ids)

        return Source()

    def prepare_inputs_for_generation(
        self,
        input_ids: Tensor,
        encoder_outputs: Any,
        attention_mask: Tensor | None = None,
        **_: Any,
    ) -> dict[str, Any]:
        source = {"encoder_outputs": encoder_outputs, "attention_mask": attention_mask}
        return {"decoder_input_ids": input_ids, **source}


def gradient_alone(x: Tensor) -> Tensor:
    return x - x.detach() if torch.is_tensor(x) else 0.0


def activate(x: Tensor, kind: str) -> Tensor:
    if "glu" in kind:
        gate, value = x.chunk(2, -1)
        return activate(gate, kind.replace("swiglu", "silu").replace("geglu", "gelu")) * value
    return F.gelu(x, approximate="tanh") if kind == "gelu-tanh" else getattr(F, kind)(x)


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def attention(
    run: Run,
    q: Tensor,
    k: Tensor,
    v: Tensor | None,
    heads: int,
    scale: float,
    rope: dict[str, Any] | None = None,
    cross: bool = False,
    rule: Callable[..., Tensor] | None = None,
    **options: Any,
) -> Tensor:
    kv_heads = heads * k.shape[-1] // q.shape[-1]
    q, k = split_heads(q, heads), split_heads(k, kv_heads)
    v = None if v is None else split_heads(v, kv_heads)
    if rope:
        q, k = rotate(q, **rope), rotate(k, **rope)
    real = run.source_is_real if cross else None if run.causal else run.is_real
    dropout = run.settings["dropout"] if run.training else 0.0
    if rule:
        return rule(run, q, k, v, scale, real, dropout, **options)
    mask = None if real is None else real[:, None, None]
    y = F.scaled_dot_product_attention(
        q, k, v, mask, dropout, mask is None, scale=scale, enable_gqa=kv_heads < heads
    )
    return y.transpose(1, 2).flatten(2)


def waves(length: int, channels: int, base: float, scalings: Any, *like: Any) -> list[Tensor]:
    """The cosines and the sines of each position's angles: [length, pairs of channels]."""
    key = length, channels, base, str(scalings), *like
    if key not in TABLES:
        if len(TABLES) > 16:
            TABLES.clear()
        with torch.inference_mode(False):
            pairs = torch.arange(0, channels, 2, dtype=torch.float64)
            periods = base ** (pairs / channels) * torch.tensor(scalings, dtype=torch.float64)
            angles = torch.arange(length, dtype=torch.float64)[:, None] / periods
            TABLES[key] = [angles.cos().to(*like), angles.sin().to(*like)]
    return TABLES[key]


def rotate(x: Tensor, turned: int, base: float, scalings: Any = 1) -> Tensor:
    cos, sin = waves(x.shape[2], turned, base, scalings, x.device, x.dtype)
    a, b = x[..., :turned].chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin, x[..., turned:]], -1)


def with_options(
    run: Run,
    q: Tensor,
    k: Tensor,
    v: Tensor | None,
    scale: float,
    real: Tensor | None,
    dropout: float,
    *,
    window: int = 0,
    sink_tokens: int = 0,
    sinks: Tensor | None = None,
    soft_cap: float = 0,
    alibi: bool = False,
    bias: Tensor | None = None,
    bias_ahead: int = 0,
    key_bias: Tensor | None = None,
    segments: Tensor | None = None,
    pool: int = 1,
    block: int = 0,
    chosen: Tensor | None = None,
) -> Tensor:
    """With no v, it gives the weights."""

    def as_keys(x: Tensor) -> Tensor:
        x = F.pad(x, (0, 0, 0, -x.shape[2] % pool)).unflatten(2, (-1, pool)).mean(3)
        return x.repeat_interleave(group, 1)

    heads, group = q.shape[1], q.shape[1] // k.shape[1]
    scores = (q @ as_keys(k).mT).float() * scale
    keys = run.arange(scores.shape[-1]).long() * pool + pool - 1
    distance = run.arange(scores.shape[-2]).long()[:, None] - keys
    seen = distance >= 0 if real is None else keys < real.sum(1)[:, None, None, None]
    if soft_cap:
        scores = soft_cap * (scores / soft_cap).tanh()
    if alibi:
        whole, number = 2 ** int(math.log2(heads)), run.arange(heads)[:, None, None] + 1
        slopes = 2 ** (-8 / whole * number.where(number <= whole, number - whole - 0.5))
        scores = scores - slopes * distance.abs()
    if bias is not None:
        scores = scores + bias[:, (distance + bias_ahead).clamp(0, bias.shape[1] - 1)]
    if key_bias is not None:
        scores = scores + key_bias.mT[:, :, None]
    if window:
        seen = seen & ((distance.abs() < window) | (keys < sink_tokens))
    if segments is not None:
        seen = seen & (segments == segments.mT)[:, None]
    if chosen is not None:
        is_chosen = (chosen.transpose(1, 2)[..., None] == keys // block).any(-2)
        seen = seen & is_chosen.repeat_interleave(group, 1)
    # A query that sees nothing gives all its weight to the sink.
    sink = run.constant(-1e30) if sinks is None else sinks[:, None, None]
    scores = torch.cat([scores.where(seen, -math.inf), sink.expand_as(scores[..., :1])], -1)
    weights = scores.softmax(-1)[..., :-1]
    if v is None:
        return weights.transpose(1, 2).detach()
    return (F.dropout(weights, dropout).to(v.dtype) @ as_keys(v)).transpose(1, 2).flatten(2)


def recurrence(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    heads: int,
    key_heads: int,
    scale: float,
    log_decay: Tensor | None = None,
    beta: Tensor | None = None,
    time_step: Tensor | None = None,
    unit_keys: bool = False,
) -> Tensor:
    def as_keys(x: Tensor) -> Tensor:
        x = x.float().unflatten(-1, (key_heads, -1))
        x = x * (x.square().sum(-1, keepdim=True) + 1e-6).rsqrt() if unit_keys else x
        return x.repeat_interleave(heads // key_heads, 2)[..., None]

    q, k = as_keys(q), as_keys(k)
    v = v.float().unflatten(-1, (heads, 1, -1))
    v = v if time_step is None else v * time_step[..., None, None]
    state, results = torch.zeros_like(k[:, 0] * v[:, 0]), []
    for t in range(v.shape[1]):
        if log_decay is not None:
            state = state * log_decay[:, t].clamp(max=0).exp().unflatten(-1, (heads, -1, 1))
        value = v[:, t]
        if beta is not None:
            value = beta[:, t, :, None, None] * (value - (k[:, t] * state).sum(-2, keepdim=True))
        state = state + k[:, t] * value
        results.append((q[:, t] * state).sum(-2))
    return scale * torch.stack(results, 1).flatten(2)


def head_linear(x: Tensor, weight: Tensor) -> Tensor:
    return torch.einsum("...hi,hoi->...ho", x.unflatten(-1, (len(weight), -1)), weight).flatten(-2)


def head_scale(x: Tensor, gains: Tensor) -> Tensor:
    return (x.unflatten(-1, (gains.shape[-1], -1)) * gains[..., None]).flatten(-2)


def minimum(a: Tensor, b: Tensor) -> Tensor:
    """A tie gives all its gradient to a."""
    return torch.where(b < a, b, a)


def maximum(a: Tensor, b: Tensor) -> Tensor:
    """A tie gives all its gradient to a."""
    return torch.where(a < b, b, a)


def whole(x: Tensor) -> Tensor:
    return torch.as_tensor(x).long()


def hashed(a: Tensor, b: Tensor) -> Tensor:
    def scrambled(x: Tensor) -> Tensor:
        x = x & 0xFFFFFFFF
        x = (x ^ x >> 16) * 0x7FEB352D & 0xFFFFFFFF
        x = (x ^ x >> 15) * 0x846CA68B & 0xFFFFFFFF
        return x ^ x >> 16

    return scrambled(scrambled(whole(a) + 0x9E3779B9) ^ whole(b))


def top_indices(x: Tensor, k: int) -> Tensor:
    return x.argsort(dim=-1, descending=True, stable=True)[..., :k].float()


def gather(x: Tensor, indices: Tensor) -> Tensor:
    inside = indices.clamp(0, x.shape[-1] - 1)
    return x.gather(-1, inside.long()) * (inside == indices)


def scatter(values: Tensor, indices: Tensor, channels: int) -> Tensor:
    inside = indices.clamp(0, channels - 1)
    zeros = values.new_zeros(*indices.shape[:-1], channels)
    return zeros.scatter_add(-1, inside.long(), values * (inside == indices))


def lookup(table: Tensor, ids: Tensor) -> Tensor:
    return F.embedding(ids[..., 0].clamp(0, len(table) - 1).long(), table)


def positions(run: Run) -> Tensor:
    return run.arange(run.length)[:, None].expand(run.batch, -1, 1)


def documents(run: Run) -> Tensor:
    ends = (run.ids == run.config.separator).float()[..., None]
    return ends.cumsum(1) - ends


def shift(run: Run, x: Tensor, by: int) -> Tensor:
    if by < 0:
        return F.pad(x * run.is_real[..., None], (0, 0, 0, -by))[:, -by:]
    return F.pad(x, (0, 0, by, 0))[:, : run.length]


def convolve(x: Tensor, taps: Tensor) -> Tensor:
    earlier = F.pad(x.mT, (len(taps) - 1, 0))
    return F.conv1d(earlier, taps.flip(0).T[:, None], groups=x.shape[-1]).mT


def scan(a: Tensor, b: Tensor) -> Tensor:
    a, span = a.expand_as(b), 1
    while span < b.shape[1]:
        b = b + a * F.pad(b[:, :-span], (0, 0, span, 0))
        a, span = a * F.pad(a[:, :-span], (0, 0, span, 0)), 2 * span
    return b


def running_mean(run: Run, x: Tensor) -> Tensor:
    if run.causal:
        return x.cumsum(1) / (run.arange(run.length)[:, None] + 1)
    real = run.is_real[..., None]
    return (x.where(real, 0).sum(1, keepdim=True) / real.sum(1, keepdim=True)).expand_as(x)


def token_mean(run: Run, x: Tensor) -> Tensor:
    return x.reshape(run.batch, run.length, -1)[run.is_real].mean(0)


def add_loss(run: Run, x: Tensor) -> None:
    run.aux_loss = run.aux_loss + (x if x.numel() == 1 else token_mean(run, x)).sum()


def targets(run: Run, ahead: int) -> Tensor:
    return F.pad(run.targets, (0, ahead), value=-1)[:, ahead:, None].float()


def cross_entropy(x: Tensor, weight: Tensor, wanted: Tensor) -> Tensor:
    logits, wanted = F.linear(x, weight).flatten(0, -2), wanted.flatten().long().clamp(min=-1)
    total = F.cross_entropy(logits.float(), wanted, ignore_index=-1, reduction="sum")
    return (total / (wanted >= 0).sum().clamp(min=1))[None]


def route(run: Run, x: Tensor, chosen: Tensor, gates: Tensor) -> Tensor:
    run.chosen, run.gates = chosen, gates
    return x.flatten(0, -2).repeat_interleave(chosen.shape[-1], 0)


def combine(run: Run, rows: Tensor) -> Tensor:
    return (rows.unflatten(0, run.gates.shape) * run.gates[..., None]).sum(-2)


class OwnGradient(torch.autograd.Function):
    """Gives y, whose gradient reaches the inputs through `backward` alone."""

    @staticmethod
    def forward(context: Any, y: Tensor, backward: Any, *inputs: Tensor) -> Tensor:
        context.own = backward
        return y.clone()

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *context.own(dy)
