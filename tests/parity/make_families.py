"""Writes a tiny folder of each current family, as transformers saves it, with its numbers."""

import json
import shutil
from pathlib import Path

import torch
import transformers
from make_cases import randomized
from safetensors.torch import save_file

HERE = Path(__file__).parent / "families"
VOCAB, PADDING = 37, 3
SIZES = {"vocab_size": VOCAB, "hidden_size": 16, "intermediate_size": 12, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "rms_norm_eps": 1e-3}
SIZES |= {"max_position_embeddings": 64, "pad_token_id": PADDING, "eos_token_id": 1}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 50.0, "factor": 8.0, "low_freq_factor": 0.5}
LLAMA3 |= {"high_freq_factor": 2.0, "original_max_position_embeddings": 16}
YARN = {"rope_type": "yarn", "rope_theta": 30.0, "factor": 2.0, "beta_fast": 2.0}
YARN |= {"original_max_position_embeddings": 32}
LINEAR = {"rope_type": "linear", "rope_theta": 300.0, "factor": 4.0}
GEMMA = {"sliding_window": 4, "query_pre_attn_scalar": 3, "final_logit_softcapping": 2.0}
EXPERTS = {"num_experts_per_tok": 2, "router_aux_loss_coef": 0.5}
QWEN_WINDOW = {"use_sliding_window": True, "sliding_window": 5}

NOT_IN_MAMBA = ["intermediate_size", "num_attention_heads", "num_key_value_heads", "rms_norm_eps"]
QWEN_3_5 = {"linear_num_key_heads": 2, "linear_num_value_heads": 4, "full_attention_interval": 2}
QWEN_3_5 |= {"linear_key_head_dim": 8, "linear_value_head_dim": 6, "partial_rotary_factor": 0.5}
# The modules that only some families have.
HYBRID_MODULES = {
    "norm1": "operator_norm|norm",
    "norm2": "ffn_norm",
    "attn.q_norm": "self_attn.q_layernorm",
    "attn.k_norm": "self_attn.k_layernorm",
    "attn.out": "self_attn.out_proj|mixer.out_proj",
    "attn.in": "conv.in_proj|mixer.in_proj|linear_attn.in_proj_qkv",
    "attn.conv": "conv.conv|mixer.conv1d|linear_attn.conv1d",
    "attn.conv_out": "conv.out_proj",
    "attn.dt_bias": "mixer.dt_bias|linear_attn.dt_bias",
    "attn.A_log": "mixer.A_log|linear_attn.A_log",
    "attn.D": "mixer.D",
    "attn.norm": "mixer.norm|linear_attn.norm",
    "attn.decay": "linear_attn.in_proj_a",
    "attn.beta": "linear_attn.in_proj_b",
    "attn.linear_gate": "linear_attn.in_proj_z",
    "attn.linear_out": "linear_attn.out_proj",
    "ffn.down": "feed_forward.w2",
}
# Each has its config, and how it is saved.
CASES = {
    "llama": (
        {"rope_parameters": LLAMA3, "attention_bias": True, "mlp_bias": True},
        {"dtype": torch.bfloat16, "max_shard_size": "4KB"},
    ),
    "mistral": ({"sliding_window": 5, "tie_word_embeddings": True}, {"dtype": torch.float16}),
    "qwen2": ({"rope_parameters": YARN, "max_window_layers": 1, **QWEN_WINDOW}, {"as_4": True}),
    "qwen3": ({"num_key_value_heads": 1, "tie_word_embeddings": True}, {"dtype": torch.float32}),
    "gemma2": ({"attn_logit_softcapping": 1.5, **GEMMA}, {"as_4": True}),
    "gemma3_text": (
        {
            "layer_types": ["sliding_attention", "full_attention"],
            "rope_parameters": {
                "full_attention": LINEAR,
                "sliding_attention": {"rope_type": "default", "rope_theta": 20.0},
            },
            **GEMMA,
        },
        {},
    ),
    "mixtral": ({"num_local_experts": 3, "sliding_window": 6, **EXPERTS}, {}),
    "qwen3_moe": (
        {"num_hidden_layers": 3, "mlp_only_layers": [1], "moe_intermediate_size": 6}
        | {"num_experts": 4, "output_router_logits": True, **EXPERTS},
        {"save_original_format": False},
    ),
    "smollm3": ({"no_rope_layer_interval": 2, **QWEN_WINDOW}, {}),
    "lfm2": (
        {
            "full_attn_idxs": [1],
            "conv_bias": True,
            "norm_eps": 1e-3,
            "rms_norm_eps": None,
            "block_multiple_of": 5,
        },
        {},
    ),
    "mamba2": (
        {"num_heads": 4, "state_size": 6, "n_groups": 2, "chunk_size": 4, "use_bias": True}
        | dict.fromkeys(NOT_IN_MAMBA),
        {},
    ),
    "qwen3_5_text": (QWEN_3_5, {}),
}


def gradients(model):
    theirs = {
        name.removeprefix("model.").removeprefix("backbone."): p.grad
        for name, p in model.named_parameters()
    }
    found = {}

    def take(ours, *names):
        for key in (".weight", ".bias", ""):
            if names[0] + key in theirs:
                pieces = [theirs.pop(name + key) for name in names]
                whole = torch.cat(pieces)
                whole = (
                    whole[:, 0].T.flip(0) if ours.endswith("conv") and whole.ndim == 3 else whole
                )
                found[ours + (key or ".weight" * (whole.ndim > 1))] = whole

    for name in "norm", "embedding_norm", "norm_f":
        take("final_norm", name)
    take("head", "lm_head")
    for layer in (f"layers.{i}." for i in range(model.config.num_hidden_layers)):
        is_gemma = f"{layer}pre_feedforward_layernorm.weight" in theirs
        for ours, names in HYBRID_MODULES.items():
            for name in names.split("|"):
                take(layer + ours, layer + name)
        take(f"{layer}ffn.up", f"{layer}feed_forward.w1", f"{layer}feed_forward.w3")
        if model.config.model_type == "qwen3_5_text":
            take(f"{layer}attn.q_and_gate", f"{layer}self_attn.q_proj")
            take(f"{layer}attn.kv", f"{layer}self_attn.k_proj", f"{layer}self_attn.v_proj")
        for ours, names in {
            "norm1": ["input_layernorm"],
            "attn.qkv": [f"self_attn.{each}_proj" for each in "qkv"],
            "attn.q_norm": ["self_attn.q_norm"],
            "attn.k_norm": ["self_attn.k_norm"],
            "attn.out": ["self_attn.o_proj"],
            "attn.norm": ["post_attention_layernorm" if is_gemma else "none"],
            "norm2": ["pre_feedforward_layernorm" if is_gemma else "post_attention_layernorm"],
            "ffn.up": ["mlp.gate_proj", "mlp.up_proj"],
            "ffn.down": ["mlp.down_proj"],
            "ffn.norm": ["post_feedforward_layernorm"],
            "ffn.router": ["mlp.gate"],
            "ffn.experts.up": ["mlp.experts.gate_up_proj"],
            "ffn.experts.down": ["mlp.experts.down_proj"],
        }.items():
            take(layer + ours, *(layer + name for name in names))
    found["embed.tokens"] = theirs.pop("embed_tokens.weight", theirs.pop("embeddings.weight", None))
    assert not theirs, theirs
    return found


def as_transformers_4(file):
    config = json.loads(file.read_text())
    rope = config.pop("rope_parameters")
    del config["layer_types"]
    config |= {"rope_theta": rope.pop("rope_theta"), "torch_dtype": config.pop("dtype")}
    rope["type"] = rope.pop("rope_type")
    config["rope_scaling"] = None if rope["type"] == "default" else rope
    file.write_text(json.dumps(config, indent=2) + "\n")


def write_case(name, settings, dtype=torch.bfloat16, as_4=False, **saving):
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    config = transformers.AutoConfig.for_model(
        name, **{k: v for k, v in (SIZES | settings).items() if v is not None}
    )
    fresh = randomized(transformers.AutoModelForCausalLM.from_config(config))
    fresh.to(dtype).save_pretrained(folder, **saving)
    if as_4:
        as_transformers_4(folder / "config.json")

    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float64, attn_implementation="eager", experts_implementation="eager"
    )
    ids = torch.randint(VOCAB, (2, 14))
    ids[0, 4] = PADDING
    output = model(ids[:, :-1])
    loss = torch.nn.functional.cross_entropy(output.logits.flatten(0, 1), ids[:, 1:].flatten())
    expected = {"logits": output.logits, "loss": loss.reshape(1)}
    if getattr(output, "aux_loss", None) is not None:
        expected["aux_loss"] = config.router_aux_loss_coef * output.aux_loss.reshape(1)
    (loss + expected.get("aux_loss", 0)).sum().backward()
    expected |= {f"grad.{key}": value for key, value in gradients(model).items()}
    apart = {key: value.detach().float().contiguous() for key, value in expected.items()}
    save_file(apart, folder / "expected.safetensors")
    save_file({"tokens": ids.int()}, folder / "tokens.safetensors")


if __name__ == "__main__":
    torch.manual_seed(0)
    for name, (settings, saving) in CASES.items():
        write_case(name, settings, **saving)
