"""Folders in each of transformers' layouts, against its AutoTokenizer, in and out of tfvk."""

import json
import random
from pathlib import Path

import pytest
from test_tokenizers import RARE, WORDS, coin, random_text, trained
from tokenizers import models, pre_tokenizers, trainers
from transformers import AutoTokenizer

import tfvk

FOLDER = Path("folder")


def write_json(name, value):
    (FOLDER / name).write_text(json.dumps(value))


def bpe_files(draw):
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<|endoftext|>", "<s>"],
        show_progress=False,
    )
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made = trained(draw, models.BPE(), trainer, None, [splitter], None)
    made.model.save(str(FOLDER))
    config = {"tokenizer_class": draw.choice(["GPT2Tokenizer", "Qwen2Tokenizer"])}
    if config["tokenizer_class"] == "GPT2Tokenizer":
        config |= {"add_prefix_space": coin(draw), "add_bos_token": coin(draw)}
    return made.get_vocab_size(), config | draw.choice([{}, {"bos_token": "<s>"}])


def wordpiece_files(draw):
    reserved = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(special_tokens=reserved, show_progress=False)
    splitters = [pre_tokenizers.BertPreTokenizer()]
    made = trained(draw, models.WordPiece(), trainer, None, splitters, None)
    made.model.save(str(FOLDER))
    config = {"tokenizer_class": "BertTokenizer", "do_lower_case": coin(draw)}
    config |= {"strip_accents": draw.choice([None, True, False])}
    return made.get_vocab_size(), config | {"tokenize_chinese_chars": coin(draw)}


def random_folder(draw):
    FOLDER.mkdir()
    size, config = draw.choice([bpe_files, wordpiece_files])(draw)
    config["model_max_length"] = 10**30
    added = {"<user>": size, "<|end|>": size + 1}
    special = {"additional_special_tokens": ["<user>"]} if coin(draw) else {}
    if coin(draw):
        write_json("added_tokens.json", dict(reversed(added.items())))
        write_json("special_tokens_map.json", special)
    elif coin(draw):
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        config["added_tokens_decoder"] = {
            str(index): {"content": content} | {flag: coin(draw) for flag in flags}
            for content, index in added.items()
        }
    else:
        config |= special
    write_json("tokenizer_config.json", config)
    if coin(draw):
        AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)


def assert_ids_agree(draw, ours, theirs, words):
    for _ in range(10):
        text = random_text(draw, 10, words).replace("\r", "") + "\n"
        Path("text.txt").write_bytes(text.encode())
        ids = tfvk.tokenize("text.txt", tokenizer=ours)[0]["ids"]
        assert ids == theirs(text, add_special_tokens=False).input_ids, text


@pytest.mark.parametrize("seed", range(100))
def test_ids_agree_before_and_after_export(seed):
    draw = random.Random(seed)
    random_folder(draw)
    theirs = AutoTokenizer.from_pretrained(FOLDER)
    assert_ids_agree(draw, FOLDER, theirs, WORDS + RARE)

    tfvk.Model(preset="check", tokenizer=FOLDER, frozen=True).save("saved")
    tfvk.export(model="saved", out="exported")
    exported = AutoTokenizer.from_pretrained("exported")
    text = random_text(draw, 30)
    assert exported(text).input_ids == theirs(text).input_ids
    assert_ids_agree(draw, "saved", theirs, WORDS + RARE)


@pytest.mark.parametrize("block", ["standard", "llama", "qwen3", "gemma2"])
@pytest.mark.parametrize("kind", ["byte", "char", "word"])
def test_transformers_reads_tfvks_own_tokenizers(block, kind):
    draw = random.Random(0)
    words = [word for word in [*WORDS, "<eos>"] if word != "\0"]
    Path("data.txt").write_bytes(random_text(draw, 3000, words).encode())
    tfvk.train(data="data.txt", block=block, preset="check", tokenizer=kind, steps=1, out="run")
    tfvk.export(model="run/best", out="exported")
    assert_ids_agree(draw, "run/best", AutoTokenizer.from_pretrained("exported"), words)
