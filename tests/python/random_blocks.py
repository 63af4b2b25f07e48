"""Blocks made of random steps, which between them make every call."""

import random
from itertools import count

import tfvk
from tfvk import ops

HEADS = 2


class Steps:
    """Each takes two values shaped like the layer's input, and gives a third."""

    def __init__(self, draw, is_causal):
        self.draw, self.is_causal, self.numbers = draw, is_causal, count()

    def _coin(self):
        return self.draw.random() < 0.5

    def _name(self):
        return f"w{next(self.numbers)}"

    def _dense(self, x, channels):
        return ops.dense(self._name(), x, channels, std=0.2)

    def _param(self, *shape):
        return ops.param(self._name(), shape, std=0.5)

    def arithmetic(self, a, b):
        positive = 1 + b * b
        return self.draw.choice(
            [a - b, a * b, a / positive, positive ** ops.tanh(a), ops.log(positive) * ops.sin(a)]
        )

    def function(self, a, b):
        one = self.draw.choice([ops.sigmoid, ops.silu, ops.softplus, ops.cos, ops.softmax])
        return one(a) + self.draw.choice([ops.sqrt, ops.rsqrt])(ops.exp(ops.tanh(b)))

    def choice(self, a, b):
        is_odd = ops.positions() % 2 > 0
        return ops.select(is_odd, ops.maximum(a, a - 1), ops.minimum(2, ops.tanh(b)))

    def activation(self, a, b):
        return ops.activate(ops.concat([a, b]), self.draw.choice(["swiglu", "geglu", "geglu-tanh"]))

    def norm(self, a, b):
        name = self._name() if self._coin() else None
        kind, heads = self.draw.choice(["rms", "layer"]), self.draw.choice([1, HEADS])
        return ops.normalize(a, kind, name=name, heads=heads) + ops.channel_mean(b)

    def heads(self, a, b):
        width = a.shape[-1] // HEADS
        gains = self._dense(b, HEADS) if self._coin() else self._param(HEADS)
        return ops.head_scale(ops.head_linear(a, self._param(HEADS, width, width)), gains)

    def small_matrices(self, a, b):
        rows = a.reshape(*a.shape[:2], 4, a.shape[-1] // 4)
        mix = ops.exp(ops.tanh(self._dense(b, 16))).reshape(*a.shape[:2], 4, 4)
        mix = ops.transpose(mix / ops.sum(mix, self.draw.choice([-1, -2])))
        return ops.matmul(mix, rows).reshape(*a.shape)

    def channels(self, a, b):
        places = ops.broadcast(ops.positions() + ops.constant([-1, 0, 5]), *a.shape[:2], 3)
        return (
            b + ops.scatter(ops.gather(a, places), places % 4, a.shape[-1]) + ops.channel_sum(a) / 9
        )

    def ids(self, a, b):
        ids, earlier = ops.token_ids(), ops.shift(ops.token_ids())
        mixed = self.draw.choice(
            [ops.hash(ids, earlier, 7), ops.mul_mod(ids, earlier, 7), (ids ^ earlier) // 9]
        )
        return a * ops.lookup(self._param(7, a.shape[-1]), mixed) + b * (ops.step() + 1)

    def tokens(self, a, b):
        by = self.draw.randint(1 if self.is_causal else -3, 3)
        return self.draw.choice(
            [
                lambda: ops.shift(a, by) + ops.running_sum(b) / 9,
                lambda: ops.convolve(a, self._param(3, a.shape[-1])) + ops.running_mean(b),
                lambda: ops.scan(ops.sigmoid(a), b),
            ]
        )()

    def recurrence(self, a, b):
        channels = self.draw.choice([HEADS, a.shape[-1]])
        options = {"log_decay": -ops.softplus(self._dense(b, channels))} if self._coin() else {}
        if self._coin():
            options[self.draw.choice(["beta", "time_step"])] = ops.sigmoid(self._dense(a, HEADS))
        return ops.recurrence(a, b, a + b, heads=HEADS, unit_keys=True, scale=0.7, **options)

    def attention(self, a, b):
        starts = ops.positions().reshape(*a.shape[:2], 1, 1) // 4 - ops.constant([0, 2])
        some = [
            lambda: {"window": 4, "sink_tokens": self.draw.randint(0, 2)},
            lambda: {"sinks": self._param(HEADS), "soft_cap": 2},
            lambda: {"alibi": True, "rope_share": 0.5, "rope_base": 50},
            lambda: {"bias": self._param(HEADS, 5), "bias_ahead": 1, "rope_scaling": 2},
            lambda: {"key_bias": self._dense(a, HEADS)},
            lambda: {"segments": ops.documents() + ops.positions() // 7},
            lambda: {"block": 4, "chosen": starts},
        ]
        options = {"pool": 3}
        if self.draw.random() < 0.8:
            options = {k: v for each in self.draw.sample(some, 2) for k, v in each().items()}
        width = a.shape[-1] // HEADS
        return ops.attention(a, b[..., :width], a[..., -width:], heads=HEADS, **options)

    more_attention = attention

    def experts(self, a, b):
        chosen = (ops.token_ids() + ops.constant([0, 1])) % 3
        rows = ops.route(a, chosen, ops.softmax(self._dense(b, 2)), 3)
        return ops.combine(self._dense(rows, a.shape[-1]))

    def losses(self, a, b):
        ops.add_loss(ops.channel_mean(ops.token_mean(b) ** 2) if self._coin() else b[..., :1] ** 2)
        table = self.draw.choice([ops.head_weight, ops.embedding_table])()
        ops.add_loss(ops.cross_entropy(a, table, ops.targets(self.draw.randint(0, 2))))
        return a + b


def random_block(draw, is_causal, length=6):
    seed, kinds = draw.random(), [name for name in vars(Steps) if not name.startswith("_")]

    @tfvk.block(name="random")
    def record(x, layer):
        steps = Steps(random.Random(seed), is_causal)
        values = [ops.norm("norm", x)]
        for kind in steps.draw.sample(kinds, length):
            values.append(ops.tanh(getattr(steps, kind)(values[-1], steps.draw.choice(values))))
        return x + values[-1]

    return record
