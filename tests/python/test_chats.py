"""Chats: their layouts, their masks, and a model that learns them."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from test_model_folders import edit

import tfvk

TEMPLATE = (
    "{% for m in messages %}{{ m.role[0] | upper }}:{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}A:{% endif %}"
)
LETTERS = "SUA:abcdefgh \n"


def chat(*turns):
    roles = ["user", "assistant"]
    return {"messages": [{"role": roles[i % 2], "content": said} for i, said in enumerate(turns)]}


def write(records, name="chats.jsonl"):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return name


def marked(name):
    """The chats' text, with the tokens that the loss counts in brackets."""
    (read,) = tfvk.tokenize(name, tokenizer="model")
    letters = [(LETTERS + "$")[each] for each in read["ids"]]
    marked = [f"[{c}]" if on else c for c, on in zip(letters, read["mask"], strict=True)]
    return "".join(marked).replace("][", "")


@pytest.fixture(autouse=True)
def model():
    Path("letters").mkdir()
    vocab = {letter: index for index, letter in enumerate(LETTERS)}
    edit(
        "letters/tokenizer.json",
        model={"type": "BPE", "vocab": vocab, "merges": []},
        added_tokens=[{"id": len(vocab), "content": "$", "special": True}],
        decoder={"type": "Fuse"},
    )
    edit("letters/tokenizer_config.json", eos_token="$", chat_template=TEMPLATE)
    tfvk.Model("llama", preset="check", context=64, tokenizer="letters").save("fresh")
    tfvk.export(model="fresh", out="model")


SYSTEM = {"role": "system", "content": "h"}
SHARE_GPT = [{"from": "human", "value": "ab"}, {"from": "gpt", "value": "cd"}]


@pytest.mark.parametrize(
    ("record", "wanted"),
    [
        (chat("ab", "cd"), "U:ab$A:[cd$]"),
        (chat("a", "b", "c", "d", "e"), "U:a$A:[b$]U:c$A:[d$]U:e$"),
        ({"messages": [SYSTEM, *chat("a", "b")["messages"]], "id": 7}, "S:h$U:a$A:[b$]"),
        ({"conversations": SHARE_GPT, "system": "h"}, "S:h$U:ab$A:[cd$]"),
        ({"instruction": "a", "input": "", "output": "c"}, "U:a$A:[c$]"),
        ({"instruction": "a", "input": "b", "output": "c"}, "U:a\n\nb$A:[c$]"),
    ],
)
def test_the_loss_is_on_the_assistants_turns(record, wanted):
    assert marked(write([record])) == wanted


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (chat("a"), "no turn of the assistant's"),
        ({"messages": []}, "not a list of messages"),
        ({"messages": [{"role": "user"}]}, "message 1 needs a role and a content"),
        ({"messages": [{"role": "narrator", "content": "a"}]}, "the role 'narrator'"),
        ({"text": "a"}, "messages"),
    ],
)
def test_a_bad_chat_is_named(record, words):
    with pytest.raises(tfvk.InputError, match=f"line 2: .*{words}"):
        marked(write([chat("a", "b"), record]))


def test_a_template_stays_in_its_sandbox_and_a_message_stays_text():
    assert marked(write([chat("{{ 'a' }}", "b")])) == "U: a $A:[b$]"
    Path("model/chat_template.jinja").write_text("{{ messages.append(1) }}")
    with pytest.raises(tfvk.InputError, match="unsafe"):
        marked("chats.jsonl")


def test_the_plain_command_reads_what_tokenize_wrote():
    def plain(data):
        binary = Path(tfvk.__file__).with_name("lib").resolve().parent / "bin/tfvk"
        words = [binary, "eval", "--model", "model", "--data", data, "--json"]
        return subprocess.run(words, capture_output=True, text=True)

    write([chat("ab", "cd"), chat("a", "b", "c", "def")])
    assert "tfvk tokenize --out" in plain("chats.jsonl").stderr
    tfvk.tokenize("chats.jsonl", tokenizer="model", out="chats.bin")
    (wanted,) = tfvk.eval(model="model", data="chats.jsonl")
    (read,) = json.loads(plain("chats.bin").stdout)["results"]
    assert (read["loss"], read["tokens"]) == (wanted["loss"], 9)


def test_rows_of_many_lengths_waste_little_and_long_ones_are_counted():
    draw = random.Random(0)
    chats = [chat("a" * draw.randint(1, 27), "b" * draw.randint(1, 27)) for _ in range(400)]
    data = write([chat("a", "b" * 70), *chats])
    (result,) = tfvk.train(model="model", data=data, epochs=1, batch=8, out="run")
    assert result["rows_too_long"] == 1
    assert 0 < result["padding"] <= 0.1


def test_a_model_learns_chats_and_then_holds_one():
    chats = [chat("a", "bcd", "e", "fg"), chat("e", "hh", "a", "ab")]
    Path("data").mkdir()
    for split in "train", "valid":
        write(chats, f"data/{split}.jsonl")
    tfvk.train(model="model", data="data", steps=150, batch=2, lr=1e-2, out="run")
    words = [sys.executable, "-B", "-m", "tfvk", "generate", "--model", "run/last", "--chat"]
    for typed, replies in ("a\ne\n", ["bcd", "fg"]), ("e\r\n\na", ["hh", "ab"]), ("", []):
        done = subprocess.run(
            [*words, "--temperature", "0"], input=typed, capture_output=True, text=True, check=True
        )
        assert done.stdout.split() == replies
