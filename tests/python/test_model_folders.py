"""Hugging Face folders as people have them: nothing in one is passed over in silence."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import tfvk

IDS = [[5, 9, 2, 30, 7, 7, 11]]


def read_tensors(file):
    content = Path(file).read_bytes()
    (size,) = struct.unpack_from("<Q", content)
    header = json.loads(content[8 : 8 + size])
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(content[8 + size :][slice(*entry["data_offsets"])], "<f4").reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def write_tensors(file, tensors):
    header, data = {}, b""
    for name, values in tensors.items():
        offsets = [len(data), len(data) + 4 * values.size]
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": offsets}
        data += values.astype("<f4").tobytes()
    text = json.dumps(header).encode()
    Path(file).write_bytes(struct.pack("<Q", len(text)) + text + data)


def edit(file, **changes):
    old = json.loads(Path(file).read_text()) if Path(file).exists() else {}
    Path(file).write_text(json.dumps({k: v for k, v in (old | changes).items() if v is not ...}))


def logits(folder="model"):
    return tfvk.Model(checkpoint=folder, frozen=True).logits(IDS)


@pytest.fixture
def qwen3(parity):
    """Its head is tied. Its tokens are the letters from A on, and B starts a text if asked."""
    shutil.copytree(parity / "families/qwen3", "model")
    vocab = {chr(ord("A") + index): index for index in range(37)}
    body = {"type": "BPE", "vocab": vocab, "merges": []}
    edit("model/tokenizer.json", model=body, decoder={"type": "Fuse"})
    return read_tensors("model/model.safetensors")


@pytest.fixture
def gpt2(parity):
    tfvk.export(model=parity / "hf-gpt2", out="model")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rope_parameters": {"rope_type": "longrope"}}, "rope_parameters.rope_type"),
        ({"rope_parameters": {"mrope_section": [1]}}, "rope_parameters.mrope_section"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, "rope_scaling.type is linear and"),
        ({"rope_theta": 5.0}, "rope_theta is 5 and rope_parameters.rope_theta is 10000"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"is_causal": False}, "is_causal"),
        ({"per_layer_config": {"0": {"rms_norm_eps": 1}}}, "per_layer_config"),
        ({"hidden_act": "relu2"}, "hidden_act: it is relu2"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ({"layer_types": ["full_attention"]}, "layer_types"),
        ({"architectures": ["Qwen3ForSequenceClassification"]}, "architecture"),
        ({"model_type": "phi3"}, "model_type is 'phi3'"),
        ({"attention_bias": True}, "q_proj.bias is missing"),
        ({"tie_word_embeddings": False}, "lm_head.weight is missing"),
        ({"num_key_value_heads": 2}, "k_proj.weight is"),
        ({"num_hidden_layers": 1, "layer_types": ...}, "layers.1.* is no part of the model"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(qwen3, changes, words):
    edit("model/config.json", **changes)
    with pytest.raises(tfvk.InputError, match=words):
        logits()


def test_an_unknown_key_is_named(qwen3, command):
    edit("model/config.json", logit_scale=3, some_limit=10**30)
    assert "does not use: logit_scale, some_limit" in command("params", "--model", "model").stderr


def test_gpt2s_keys_have_other_names(gpt2):
    before = logits()
    edit("model/config.json", n_head=..., num_attention_heads=3, n_embd=..., hidden_size=24)
    assert np.array_equal(logits(), before)
    edit("model/config.json", n_head=2)
    with pytest.raises(tfvk.InputError, match="n_head is 2 and num_attention_heads is 3"):
        logits()


def test_scores_are_scaled_by_the_layer_if_the_config_says_so(gpt2):
    edit("model/config.json", scale_attn_by_inverse_layer_idx=True)
    scaled = logits()
    edit("model/config.json", scale_attn_by_inverse_layer_idx=False)
    tensors = {name: t.copy() for name, t in read_tensors("model/model.safetensors").items()}
    for key in ("weight", "bias"):
        tensors[f"transformer.h.1.attn.c_attn.{key}"][..., :24] /= 2
    write_tensors("model/model.safetensors", tensors)
    np.testing.assert_allclose(scaled, logits(), atol=1e-5)


def test_a_tied_head_may_be_stored_alone_twice_or_with_other_values(qwen3):
    before = logits()
    table = qwen3.pop("model.embed_tokens.weight")
    write_tensors("model/model.safetensors", qwen3 | {"lm_head.weight": table})
    assert np.array_equal(logits(), before)
    for factor in (1, 2):
        both = {"model.embed_tokens.weight": table, "lm_head.weight": factor * table}
        write_tensors("model/model.safetensors", qwen3 | both)
        assert tfvk.Model(checkpoint="model").settings.tie_embeddings == (factor == 1)
        np.testing.assert_allclose(logits(), factor * before, atol=1e-5)


def test_a_missing_shard_is_named(parity):
    shutil.copytree(parity / "families/llama", "model")
    shard = sorted(Path("model").glob("model-*"))[1]
    shard.unlink()
    with pytest.raises(tfvk.InputError, match=shard.name):
        logits()


def test_a_name_is_found_in_the_cache_or_its_download_is_given(qwen3, monkeypatch):
    before = logits()
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("hub").absolute()))
    with pytest.raises(tfvk.InputError, match="hf download some/one"):
        logits("some/one")
    shutil.copytree("model", "hub/models--some--one/snapshots/abc")
    Path("hub/models--some--one/refs").mkdir()
    Path("hub/models--some--one/refs/main").write_text("abc")
    assert np.array_equal(logits("some/one"), before)
    assert np.array_equal(logits("some/one@abc"), before)

    monkeypatch.delenv("HF_HUB_CACHE")
    monkeypatch.setenv("PARENT", str(Path.cwd().parent))
    monkeypatch.setenv("OWN", Path.cwd().name)
    monkeypatch.setenv("HF_HOME", "$PARENT/${OWN}")
    assert np.array_equal(logits("some/one"), before)


def generated(prompt="FJC", model="model", **options):
    return tfvk.generate(model=model, prompt=prompt, temperature=0, max_tokens=8, **options)[0][
        "ids"
    ]


def test_decoding_stops_at_any_of_the_models_end_tokens_even_after_a_save(qwen3):
    edit("model/generation_config.json", eos_token_id=1000)
    whole = generated(repetition_penalty=50)
    edit("model/generation_config.json", eos_token_id=[1000, whole[3]], repetition_penalty=50)
    tfvk.Model(checkpoint="model").save("saved")
    assert len(set(whole)) == 8
    assert generated() == generated(model="saved") == whole[:3]


def start_texts_with_z():
    template = [{"SpecialToken": {"id": "Z"}}, {"Sequence": {"id": "A"}}]
    processor = {"type": "TemplateProcessing", "special_tokens": {"Z": {"ids": [25]}}}
    edit("model/tokenizer.json", post_processor=processor | {"single": template})
    edit("model/tokenizer_config.json", eos_token="Y")


def ids_of(letters):
    return [ord(letter) - ord("A") for letter in letters]


def loss_on(letters, counted=None):
    """Of its last tokens, or of all but the first."""
    ids = ids_of(letters)
    targets = [-1] * (len(ids) - 1 - (counted or len(ids) - 1)) + ids[1:][-(counted or 0) :]
    return tfvk.Model(checkpoint="model", frozen=True).loss(ids[:-1], targets)


def scored(data, **options):
    return pytest.approx(tfvk.eval(model="model", data=data, **options)[0]["loss"], abs=1e-5)


def test_a_prompt_gets_the_tokenizers_start_token_once(qwen3):
    with_own, plain = generated("ZFJC"), generated()
    start_texts_with_z()
    assert generated() == generated("ZFJC") == with_own != plain


def test_a_document_gets_one_start_token_and_one_end_token(qwen3):
    start_texts_with_z()
    assert loss_on("ZFJCY") == scored(["FJC"])
    assert loss_on("ZFJCY") == scored(["ZFJCY"])


def test_each_window_of_running_text_opens_with_the_start_token(qwen3):
    start_texts_with_z()
    Path("a.txt").write_text("FJCDEA\n")
    tfvk.tokenize("a.txt", tokenizer="model", out="a.bin")
    for data in "a.txt", "a.bin":
        assert loss_on("ZFJCDEA") == scored(data)
        assert (loss_on("ZFJC") + loss_on("ZDEA")) / 2 == scored(data, context=3)


def test_a_completion_continues_its_prompt(qwen3):
    start_texts_with_z()
    assert loss_on("ZFJCDEY", counted=3) == scored([("FJC", "DE")])
    assert loss_on("ZFJCDEY", counted=3) == scored([("ZFJC", "DEY")])


def test_an_empty_prompt_starts_from_the_models_start_token(qwen3):
    edit("model/tokenizer_config.json", eos_token="Y", bos_token="C")
    assert generated("") == generated("C") != generated("Y")
    edit("model/generation_config.json", bos_token_id=5)
    assert generated("") == generated("F")


def test_sampling_is_as_the_model_asks(qwen3):
    tfvk.Model("llama", preset="check", vocab=256, tokenizer="byte").save("fresh")
    tfvk.export(model="fresh", out="wide")

    def sampled(**options):
        (result,) = tfvk.generate(model="wide", prompt="a", max_tokens=12, **options)
        assert result["text"] == tfvk.Model(checkpoint="wide").generate(
            "a", max_tokens=12, **options
        )
        return result["ids"]

    assert sampled() == sampled(top_k=50) != sampled(top_k=0)
    edit("wide/generation_config.json", do_sample=False)
    assert sampled() == sampled(temperature=0) != sampled(temperature=1) == sampled(top_k=50)


def test_a_token_with_no_row_in_the_embedding_matters_only_if_it_is_used(qwen3):
    edit("model/tokenizer_config.json", eos_token="Y", extra_special_tokens=["<image>"])
    small = {"model": "model", "steps": 1, "context": 4, "batch": 2}
    tfvk.train(data=["FJCDE"] * 9, out="run", **small)
    tfvk.export(model="run/last", out="exported")
    with pytest.raises(tfvk.InputError, match="token 37, outside the vocabulary"):
        tfvk.train(data=["FJ<image>"] * 9, **small)


def test_an_overflow_of_f16_is_not_blamed_on_the_rate(qwen3):
    start_texts_with_z()
    name = "model.layers.0.post_attention_layernorm.weight"
    write_tensors("model/model.safetensors", qwen3 | {name: qwen3[name] * 1e4})
    data = {"data": ["FJCDE"] * 9, "context": 4}
    for command, options in (tfvk.train, data), (tfvk.eval, data), (tfvk.generate, {"prompt": "F"}):
        with pytest.raises(tfvk.Error, match=r"^(?!.*`lr`).*f16 holds .* bf16 or f32"):
            command(model="model", precision="f16", **options)


def test_a_cut_character_is_one_replacement(qwen3):
    vocab = {"æ": 0, "¼": 1, "¢": 2} | {f"æ¼¢æ¼{'¢æ¼' * n}": 3 + n for n in range(34)}
    body = {"type": "BPE", "vocab": vocab, "merges": []}
    edit("model/tokenizer.json", model=body, decoder={"type": "ByteLevel"})
    (result,) = tfvk.generate(model="model", prompt="¼", temperature=0, max_tokens=1)
    assert result["text"] == "漢" * (result["ids"][0] - 2) + "\ufffd"


def test_a_checkpoint_of_the_example_that_was_called_llama_opens():
    made = tfvk.Model("grouped-attention", preset="check")
    made.save("model")
    edit("model/config.json", block="llama")
    np.testing.assert_array_equal(logits(), made.logits(IDS))
