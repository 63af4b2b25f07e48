"""tfvk against the `tokenizers` package, on seeded random text and settings."""

import json
import random
import struct
from pathlib import Path

import pytest
import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, trainers

import tfvk

WORDS = [
    *["the", "The", "ferry", "harbour", "don't", "WE'LL", "café", "cafe\u0301", "İstanbul", "ΟΔΟΣ"],
    *[
        "straße",
        "ﬁn",
        "Ⅷ",
        "２０",
        "漢字",
        "かな",
        "한글",
        "мир",
        "نور",
        "नमस्ते",
        "🙂",
        "👩\u200d🚀",
    ],
    *[
        "1",
        "20",
        "3000",
        "4.56",
        "x²",
        "々、",
        "Ⓐ",
        "x_y",
        "a+b",
        "$",
        "...",
        "?!",
        "(",
        ")",
        "—",
        "“",
        "▁",
        "##",
    ],
    *["<s>", "<user>", "<|end|>", "RADAR", "radar", "<0x41>", "\x00", "\x07", "\xad", "\ufffd"],
]
RARE = ["ж", "龘", "🦆", "\x1b", "Ω"]
GAPS = [" "] * 8 + ["", "", "  ", "\n", "\n\n", "\r\n", "\t", " \n ", "\xa0", "\u3000", "\u180e"]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Other libraries read most of these differently from Oniguruma.
PATTERNS = [LLAMA3, r"\w+", r"\d|[.?]", r"\p{N}{1,3}+", r"\p{Han}+", r"\d{,3}", r"\b", r"\h+"]
PATTERNS += [r"[\p{L}&&[^a-e]]+", r"^\S", r"(?m).\n?$", r"(?i)ss"]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


def random_text(draw, count, words=WORDS):
    return draw.choice(GAPS) + "".join(draw.choice(words) + draw.choice(GAPS) for _ in range(count))


def coin(draw):
    return draw.random() < 0.5


def random_normalizer(draw):
    all_kinds = [
        *[normalizers.NFC(), normalizers.NFD(), normalizers.NFKC(), normalizers.NFKD()],
        *[normalizers.Lowercase(), normalizers.StripAccents(), normalizers.Prepend("▁")],
        *[normalizers.Replace(" ", "▁"), normalizers.Replace(Regex(r"\s{2,}"), " ")],
        normalizers.Strip(coin(draw), coin(draw)),
        normalizers.BertNormalizer(
            coin(draw), coin(draw), draw.choice([None, True, False]), coin(draw)
        ),
    ]
    return normalizers.Sequence(draw.sample(all_kinds, draw.randrange(3)))


def random_splitters(draw):
    pattern = draw.choice([*map(Regex, PATTERNS), " ", "r"])
    all_kinds = [
        pre_tokenizers.Split(pattern, draw.choice(BEHAVIORS), coin(draw)),
        pre_tokenizers.Split(Regex(LLAMA3), "isolated"),
        pre_tokenizers.Metaspace("▁", draw.choice(["always", "never"]), coin(draw)),
        pre_tokenizers.Digits(coin(draw)),
        pre_tokenizers.Punctuation(draw.choice(BEHAVIORS)),
        pre_tokenizers.CharDelimiterSplit("e"),
        pre_tokenizers.Whitespace(),
        pre_tokenizers.WhitespaceSplit(),
        pre_tokenizers.BertPreTokenizer(),
    ]
    return draw.sample(all_kinds, draw.randrange(3))


def trained(draw, model, trainer, normalizer, splitters, decoder):
    made = tokenizers.Tokenizer(model)
    made.normalizer, made.decoder = normalizer, decoder
    made.pre_tokenizer = pre_tokenizers.Sequence(splitters)
    made.train_from_iterator([random_text(draw, 12) for _ in range(60)], trainer)
    return made


def byte_level(draw):
    last = pre_tokenizers.ByteLevel(add_prefix_space=coin(draw), use_regex=coin(draw))
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=400, initial_alphabet=alphabet, show_progress=False)
    model, splitters = models.BPE(ignore_merges=coin(draw)), [*random_splitters(draw), last]
    return trained(draw, model, trainer, random_normalizer(draw), splitters, decoders.ByteLevel())


def sentencepiece(draw):
    """As Llama 2, Mistral and Gemma have it."""
    old_form = coin(draw)
    steps = [normalizers.Prepend("▁")] * coin(draw) + [normalizers.Replace(" ", "▁")]
    splitter = pre_tokenizers.Metaspace("▁", draw.choice(["first", "always"]), coin(draw))
    reserved = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    made = trained(
        draw,
        models.BPE(unk_token="<unk>", fuse_unk=coin(draw), byte_fallback=coin(draw)),
        trainers.BpeTrainer(vocab_size=500, special_tokens=reserved, show_progress=False),
        normalizers.Sequence(steps if old_form else []),
        [] if old_form else [splitter],
        decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
            + [decoders.Strip(" ", 1, 0)] * coin(draw)
        )
        if coin(draw)
        else decoders.Metaspace(),
    )
    source = json.loads(made.to_str())
    del source["added_tokens"][1:]
    return tokenizers.Tokenizer.from_str(json.dumps(source))


def by_pieces(draw):
    shared = {"vocab_size": 300, "special_tokens": ["[UNK]"], "show_progress": False}
    marks = {"continuing_subword_prefix": "@@", "end_of_word_suffix": "</w>"}
    longest = draw.choice([5, 100])
    model, trainer = draw.choice(
        [
            (
                models.WordPiece(unk_token="[UNK]", max_input_chars_per_word=longest),
                trainers.WordPieceTrainer(**shared),
            ),
            (models.WordLevel(unk_token="[UNK]"), trainers.WordLevelTrainer(**shared)),
            (models.BPE(**marks), trainers.BpeTrainer(**shared, **marks)),
        ]
    )
    splitters = [pre_tokenizers.WhitespaceSplit(), *random_splitters(draw)]
    decoder = decoders.WordPiece(cleanup=coin(draw))
    return trained(draw, model, trainer, random_normalizer(draw), splitters, decoder)


def random_tokenizer(draw):
    made = draw.choice([byte_level, sentencepiece, by_pieces])(draw)
    for content in draw.sample(["<s>", "<user>", "<|end|>", "RADAR", "ferry", "fer", "20"], 4):
        flags = {name: coin(draw) for name in ("single_word", "lstrip", "rstrip", "normalized")}
        made.add_tokens([AddedToken(content, special=coin(draw), **flags)])
    made.save("tokenizer.json")
    return tokenizers.Tokenizer.from_file("tokenizer.json")


@pytest.mark.parametrize("seed", range(400))
def test_ids_agree(seed):
    draw = random.Random(seed)
    theirs = random_tokenizer(draw)
    texts = [random_text(draw, draw.randrange(12), WORDS + RARE) for _ in range(25)]
    files = [Path(f"{index}.txt") for index in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text.encode())
    for text, ours in zip(texts, tfvk.tokenize(*files, tokenizer="tokenizer.json"), strict=True):
        assert ours["ids"] == theirs.encode(text, add_special_tokens=False).ids, text


@pytest.mark.parametrize("seed", range(400, 440))
def test_decoded_texts_agree(seed):
    draw = random.Random(seed)
    theirs = random_tokenizer(draw)
    model = tfvk.Model(preset="check", tokenizer="tokenizer.json", frozen=True)
    for _ in range(25):
        ids = theirs.encode(random_text(draw, 8, WORDS + RARE), add_special_tokens=False).ids
        assert model.detokenize(ids) == theirs.decode(ids, skip_special_tokens=False)


@pytest.mark.parametrize("seed", range(440, 452))
def test_a_text_that_is_cut_among_the_cores_gives_the_same_ids(seed):
    draw = random.Random(seed)
    theirs = random_tokenizer(draw)
    text = random_text(draw, 500_000).replace("\r", "") + "\n"
    Path("long.txt").write_bytes(text.encode())
    (result,) = tfvk.tokenize("long.txt", tokenizer="tokenizer.json", out="long.bin")
    ours = struct.unpack_from(f"<{result['tokens']}H", Path("long.bin").read_bytes(), 1024)
    agree = list(ours) == theirs.encode(text, add_special_tokens=False).ids
    assert agree
