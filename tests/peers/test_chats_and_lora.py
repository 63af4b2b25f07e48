"""Chats against transformers' templates, and LoRA against peft."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from test_tokenizer_folders import FOLDER, bpe_files, write_json
from transformers import AutoModelForCausalLM, AutoTokenizer

import tfvk

FAMILIES = Path(__file__).parent.parent / "parity/families"
IDS = [5, 9, 2, 30, 7, 7, 11, 4, 21, 8, 8, 13, 6, 17, 25, 12, 3]

# Each form's special tokens, and its template. « and » enclose the assistant's turn.
FORMS = {
    "smollm2": (
        ["<|im_start|>", "<|im_end|>"],
        "{% if messages[0].role != 'system' %}<|im_start|>system\nBe of help.<|im_end|>\n"
        "{% endif %}"
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{% if m.role == 'assistant' %}«{{ m.content }}<|im_end|>\n»"
        "{% else %}{{ m.content }}<|im_end|>\n{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
    ),
    "llama3": (
        ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
        "{{ bos_token }}Today: {{ strftime_now('%d %b %Y') }}"
        "{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
        "{% if m.role == 'assistant' %}«{{ m.content | trim }}<|eot_id|>»"
        "{% else %}{{ m.content | trim }}<|eot_id|>{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}"
        "<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}",
    ),
    "qwen3": (
        ["<|im_start|>", "<|im_end|>", "<think>", "</think>"],
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{% if m.role == 'assistant' %}«{{ '<think>\\n\\n</think>\\n\\n' if loop.last }}"
        "{{ m.content.split('</think>')[-1].lstrip() }}<|im_end|>\n»"
        "{% else %}{{ m.content }}<|im_end|>\n{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
    ),
    "gemma": (
        ["<start_of_turn>", "<end_of_turn>"],
        "{{ bos_token }}{% set system = messages[0].role == 'system' %}"
        "{% for m in messages[1 if system else 0:] %}"
        "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
        "{{ raise_exception('Roles must alternate') }}{% endif %}"
        "{% if m.role == 'assistant' %}<start_of_turn>model\n"
        "«{{ m.content | trim }}<end_of_turn>\n»"
        "{% else %}<start_of_turn>user\n"
        "{{ messages[0].content + '\\n\\n' if system and loop.first }}"
        "{{ m.content | trim }}<end_of_turn>\n{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}",
    ),
}
CHATS = [
    [("user", "the ferry?"), ("assistant", "radar 20")],
    [("system", "Be brief."), ("user", "é "), ("assistant", "the harbour\n")],
    [("user", "a"), ("assistant", "<think>hm</think> a"), ("user", "a"), ("assistant", "a b")],
]


@pytest.mark.parametrize("has_marks", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_a_chat_has_the_same_ids_mask_and_loss(form, has_marks):
    special, plain = FORMS[form]
    marked = plain.replace("«", "{% generation %}").replace("»", "{% endgeneration %}")
    FOLDER.mkdir()
    bpe_files(random.Random(1))
    config = {"tokenizer_class": "GPT2Tokenizer", "bos_token": "<s>", "add_bos_token": True}
    config["chat_template"] = marked if has_marks else plain.replace("«", "").replace("»", "")
    write_json("tokenizer_config.json", config | {"additional_special_tokens": special})
    tfvk.Model("llama", preset="check", context=256, init_std=0.2, tokenizer=FOLDER).save("fresh")
    tfvk.export(model="fresh", out="model")
    tokenizer, model = AutoTokenizer.from_pretrained("model"), their_model("model")
    for turns in CHATS:
        messages = [{"role": role, "content": content} for role, content in turns]
        Path("chat.jsonl").write_text(json.dumps({"messages": messages}))
        theirs = tokenizer.apply_chat_template(
            messages, chat_template=marked, return_assistant_tokens_mask=True
        )
        (ours,) = tfvk.tokenize("chat.jsonl", tokenizer="model")
        assert (ours["ids"], ours["mask"]) == (theirs["input_ids"], theirs["assistant_masks"])
        ids = torch.tensor([ours["ids"]])
        wanted = model(ids, labels=ids.where(torch.tensor(ours["mask"]) > 0, -100)).loss.item()
        (scored,) = tfvk.eval(model="model", data="chat.jsonl")
        assert scored["loss"] == pytest.approx(wanted, abs=1e-4)


def their_model(folder):
    return AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )


def assert_same_logits(ours, theirs, atol):
    wanted = theirs(torch.tensor([IDS])).logits.detach()
    np.testing.assert_allclose(tfvk.Model(checkpoint=ours).logits([IDS]), wanted, atol=atol)


@pytest.mark.parametrize(
    ("family", "targets"),
    [
        ("llama", "all-linear"),
        ("qwen3", ["q_proj", "v_proj", "up_proj"]),
        ("gemma2", "all-linear"),
        ("../hf-gpt2", ["c_attn"]),
    ],
)
def test_ten_steps_of_lora_are_pefts(family, targets):
    shutil.copytree(FAMILIES / family, "base")
    torch.manual_seed(0)
    config = LoraConfig(r=3, lora_alpha=5, target_modules=targets, task_type="CAUSAL_LM")
    theirs = get_peft_model(their_model("base"), config).eval()
    theirs.save_pretrained("start")
    optimizer = torch.optim.AdamW(theirs.parameters(), 3e-3, (0.9, 0.95), weight_decay=0.1)
    ids, losses = torch.tensor([IDS]), []
    for _ in range(10):
        loss = theirs(ids, labels=ids).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())

    Path("data").mkdir()
    for split in "train", "valid":
        np.array(IDS, "<u2").tofile(f"data/{split}.bin")
    recipe = {"steps": 10, "lr": 3e-3, "min_lr": 3e-3, "warmup": 0, "batch": 1, "context": 16}
    tfvk.train(model="start", data="data", out="run", **recipe)
    logged = [json.loads(line) for line in Path("run/log.jsonl").read_text().splitlines()]
    assert [each["loss"] for each in logged if "lr" in each] == pytest.approx(losses, abs=1e-3)
    assert_same_logits("run/last", theirs, 1e-3)
    tfvk.export(model="run/last", out="adapter", adapter=True)
    tfvk.export(model="run/last", out="merged")
    assert_same_logits("run/last", PeftModel.from_pretrained(their_model("base"), "adapter"), 1e-4)
    assert_same_logits("run/last", their_model("merged"), 1e-4)
