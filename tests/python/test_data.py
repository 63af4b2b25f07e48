"""Data as people have it: tables, JSONL, files of ids, folders of shards, and iterables."""

import gzip
import itertools
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest

import tfvk

SMALL = {"preset": "check", "layers": 1, "context": 16, "steps": 1, "overwrite": True, "out": "run"}
PAIRS = [(f"the cat, number {n}", f'le "chat" {n % 3}; oui') for n in range(12)]
TEXTS = [f"document {n} has\nsome words" for n in range(40)]


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    return name


def table(delimiter, header, row, quoted=False):
    def cell(text):
        return '"' + text.replace('"', '""') + '"' if quoted else text

    rows = [row(str(n), source, target) for n, (source, target) in enumerate(PAIRS)]
    return "".join(
        delimiter.join(map(cell, each)) + "\n" for each in [header] * bool(header) + rows
    )


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(data, tokenizer="word", **options):
    """What a run makes of the data: its hash, and its notes."""
    notes = []
    (result,) = tfvk.train(
        data=data,
        tokenizer=tokenizer,
        listener=lambda event: notes.append(event.data) if event.kind == "note" else None,
        **SMALL | options,
    )
    return result["recipe"]["data_hash"], "\n".join(notes)


CLEAN = table("\t", None, lambda n, s, t: (s, t))
LANGUAGES = table("\t", ("id", "en", "fr"), lambda n, s, t: (n, s, t))
SEMICOLONS = table(";", ("Target", "notes", "Source"), lambda n, s, t: (t, "x", s), quoted=True)
NUMBERED = table("\t", None, lambda n, s, t: (n, s, t))
NESTED = jsonl({"id": 1, "translation": {"en": s, "fr": t}} for s, t in PAIRS)


RECORDS = [{"prompt": source, "completion": target} for source, target in PAIRS]
ODD_FIELDS = {"scores": [float("nan"), -float("inf")], "cut": "\ud83d \\ud83d [NaN], 🙂"}


def members(padding):
    parts = [CLEAN[:20], CLEAN[20:]]
    return b"".join(gzip.compress(part.encode()) + padding for part in parts)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", "\ufeff\r\n" + CLEAN.replace("\n", "\t\r\n\t\t\r\n"), {}),
        ("a.tsv", table("\t", ("id", "source_text", "target_text"), lambda *row: row), {}),
        ("a.tsv", "en\tfr\n" + CLEAN, {}),
        ("a.tsv", "one thing\tanother\n" + CLEAN, {"header": "yes"}),
        ("a.tsv", LANGUAGES, {"columns": "en,fr"}),
        ("a.tsv", NUMBERED, {"columns": [2, 3]}),
        ("a.tsv", table("\t", None, lambda n, s, t: (s.replace(" ", "\t"), t), quoted=True), {}),
        ("a.tsv", CLEAN.encode("utf-16"), {}),
        ("a.TSV.gz", gzip.compress(CLEAN.encode()), {}),
        ("a.tsv.gz", members(b""), {}),
        ("a.tsv.gz", members(bytes(70_000)), {}),
        ("a.csv", table(",", ("", "input", "output"), lambda *row: row, quoted=True), {}),
        ("a.csv", table(",", None, lambda n, s, t: (s, t), quoted=True), {}),
        ("a.csv", SEMICOLONS, {}),
        ("a.csv", "sep=;\r\n" + SEMICOLONS, {}),
        ("a.txt", SEMICOLONS, {"format": "csv"}),
        ("a.jsonl", jsonl({"completion": t, "prompt": s, "n": 10**30} for s, t in PAIRS), {}),
        ("a.jsonl", jsonl(each | ODD_FIELDS for each in RECORDS), {}),
        ("a.jsonl", jsonl(each | {"source": "web"} for each in RECORDS), {}),
        ("a.json", json.dumps([each | ODD_FIELDS for each in RECORDS], indent=2), {}),
        ("a.json", json.dumps(RECORDS), {}),
        ("a.jsonl", NESTED, {"columns": "translation.en,translation.fr"}),
    ],
    ids=itertools.count(),
)
def test_pairs_read_alike_however_they_were_saved(name, content, options):
    got, notes = read(write(name, content), **options)
    assert got == read(write("clean.tsv", CLEAN))[0]
    assert "pairs, from" in notes and r'to "le \"chat\" 0; oui"' in notes


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("a.tsv", LANGUAGES, {}, "it has 'id', 'en', 'fr'; give `columns`"),
        ("a.tsv", LANGUAGES, {"columns": "en,de"}, "no column is called 'de'"),
        ("a.tsv", NUMBERED, {}, "not clear which columns"),
        ("a.tsv", "a\tb\tc\td\n", {}, "not clear which columns"),
        ("a.tsv", "question\tsentence\tanswer\na\tb\tc\n", {}, "not clear which columns"),
        ("a.tsv", "prompt\tinput\tcontext\tanswer\na\tb\tc\td\n", {}, "two contexts"),
        ("a.tsv", "a\tb\n\nc\n", {}, "line 3: it has no target"),
        ("a.tsv", "\tb\n", {}, "line 1: it has no source"),
        ("a.tsv", "a\tb\nc\td\te\tf\n", {}, "line 2 has 4 cells"),
        ("a.tsv", "\n", {}, "no rows"),
        ("a.tsv", "My pairs\n" + CLEAN, {}, "line 1 has only one cell"),
        ("a.tsv", table("\t", ("id", "target"), lambda n, s, t: (n, t)), {}, "not clear"),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "text": "a"}\n', {}, "it has 'id'"),
        ("a.csv", "source,target\na, b,c\n", {}, "line 2 has 3 cells"),
        ("a.csv", 'source,target\na,b\n"c,d\ne,f\n', {}, "quote after line 2 is never closed"),
        ("a.csv", "a b,c;d\ne f,g;h\n", {}, "both ',' and ';'"),
        ("a.csv", "foo,bar\n" + "a b,c d\n" * 9, {}, "may be a header"),
        ("a.jsonl", NESTED, {}, "'translation.en', 'translation.fr'"),
        ("a.jsonl", '{"text": "a"}\n\n{"txt": "b"}\n', {}, "line 3: its 'text' is missing"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n', {}, "line 2: not valid JSON"),
        ("a.json", '{\n"data": [{"text": "a"}]\n}\n', {}, "neither an array of objects"),
        ("a.json", '[\n{"text": "a"},\n{"txt":\n"b"}]', {}, "item 2: its 'text' is missing"),
        ("a.json", '[{"text": "a"}, {"text": "b"}', {}, "cut short"),
        ("a.txt.gz", gzip.compress(CLEAN.encode())[:-9], {}, "cut short"),
        ("a.txt.gz", members(b"other"), {}, "damaged"),
        ("a.parquet", "PAR1", {}, "does not read .parquet"),
        ("a.bin", CLEAN, {"tokenizer": None}, "looks like text"),
        ("a.bin", np.arange(999, dtype="<u4").data, {"tokenizer": None}, "wider than 16 bits"),
    ],
    ids=itertools.count(),
)
def test_what_is_unclear_or_damaged_is_named(name, content, options, words):
    with pytest.raises(tfvk.InputError, match=words):
        read(write(name, content), **options)


def hash_of(data, **options):
    return read(data, "byte", **{"context": 64} | options)[0]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_cell_keeps_its_spaces_and_its_stray_quotes(name, delimiter):
    sources = ["    return x", "Answer: ", '"Great" film', 'a 5" disk', '"Twice" and "again" so']
    pairs = [(source, f" row {n}") for n, source in enumerate(sources * 4)]
    rows = [("source", "target"), *pairs]
    write(name, "".join(delimiter.join(row) + "\n" for row in rows))
    assert hash_of(name) == hash_of(pairs)


def test_a_table_with_a_space_after_each_comma_is_the_clean_one():
    pairs = [(f"a {n}", f"b, {n}") for n in range(9)]
    write("a.csv", "source, target\n" + "".join(f'{s} , "{t}" \n' for s, t in pairs))
    assert hash_of("a.csv") == hash_of(pairs)


def test_a_quotation_may_open_in_one_line_of_tsv_and_close_in_another():
    pairs = [('"It was', "a"), ("a dark", "b"), ('night"', "c"), ("indeed", "d")]
    assert hash_of(write("a.tsv", "".join(f"{s}\t{t}\n" for s, t in pairs))) == hash_of(pairs)


@pytest.mark.parametrize("field", ["input", "context"])
def test_a_context_is_part_of_the_source(field):
    rows = [{"instruction": "Greet.", "output": "Hi"}]
    rows += [{"instruction": "Shorten.", field: f"text {n}", "output": "t"} for n in range(5)]
    wanted = hash_of([("Greet.", "Hi"), *((f"Shorten.\n\ntext {n}", "t") for n in range(5))])
    lines = [f"{row['instruction']}\t{row.get(field, '')}\t{row['output']}\n" for row in rows]
    assert hash_of(write("a.jsonl", jsonl(rows))) == wanted
    assert hash_of(write("a.tsv", f"instruction\t{field}\toutput\n" + "".join(lines))) == wanted
    assert "(without system)" in read([row | {"system": "Be kind."} for row in rows])[1]


def test_repeated_data_is_joined_and_any_other_repeat_is_refused(command):
    parts = [write(f"{name}.txt", f"text {name} " * 20 + "\n") for name in "ab"]
    wanted = hash_of(write("both.txt", "".join(Path(part).read_text() for part in parts)))
    for data in parts, map(Path, parts), np.array(parts):
        assert hash_of(data) == wanted
    assert tfvk.train(out="run", resume=True, steps=2)[0]["recipe"]["data_hash"] == wanted
    assert tfvk.tokenize(parts)[1]["file"] == "b.txt"
    with pytest.raises(tfvk.InputError, match=r"cannot read c\.txt"):
        read(["a.txt", "c.txt"])
    refusal = command("train", "--data", "a.txt", "--lr", "1", "--lr", "2").stderr
    assert "--lr is given twice, as '1' and '2'" in refusal


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["corpus.txt", "eval.txt"], r"eval\.txt is for, beside d/corpus\.txt"),
        (["held-out.txt", "novel.txt"], r"held-out\.txt is for"),
        (["corpus.txt", "mytests.txt"], r"mytests\.txt is for"),
        (["corpus.txt", "corpus.txt.gz"], r"corpus\.txt and d/corpus\.txt\.gz"),
        (["corpus (1).txt", "corpus.txt"], "hold the same data"),
    ],
)
def test_a_file_that_could_leak_is_refused_by_name(names, words):
    for name in names:
        text = "".join(TEXTS).encode()
        write(f"d/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    with pytest.raises(tfvk.InputError, match=words):
        read("d")


@pytest.mark.parametrize("names", [("trainset.csv", "TestSet.csv"), ("train.json", "test.json")])
def test_a_test_file_is_never_trained_on(names):
    for name, rows in zip(names, (RECORDS, RECORDS[:3]), strict=True):
        lines = [f"{row['prompt'].replace(',', '')},x\n" for row in rows]
        write(
            f"d/{name}", json.dumps(rows) if "json" in name else "input,output\n" + "".join(lines)
        )
    (run,) = tfvk.train(data="d", tokenizer="word", **SMALL)
    assert run["test"]["pairs"] == 3
    assert run["recipe"]["data_hash"] == read(f"d/{names[0]}")[0]


def test_eval_says_when_the_model_was_trained_on_the_data():
    read(write("a.txt", " ".join(TEXTS)))
    with pytest.warns(RuntimeWarning, match=r"was trained on copy\.txt"):
        (seen,) = tfvk.eval(model="run/best", data=write("copy.txt", " ".join(TEXTS)))
    (fresh,) = tfvk.eval(model="run/best", data=write("b.txt", " ".join(TEXTS[::-1])))
    assert (seen["trained_on"], fresh["trained_on"]) == (True, False)


def test_documents_end_in_the_end_token_from_any_source():
    records = jsonl({"text": text, "source": "web", "meta": {"a": 1}} for text in TEXTS)
    ids = tfvk.tokenize(write("a.jsonl", records))[0]["ids"]
    assert ids == [byte for text in TEXTS for byte in [*text.encode(), 256]]
    for index in range(2):
        part = jsonl({"text": text} for text in TEXTS[20 * index :][:20])
        write(f"shards/part-{index}.json.gz", gzip.compress(part.encode()))
    column = write("a.csv", "id,text\n" + "".join(f'{n},"{t}"\n' for n, t in enumerate(TEXTS)))
    sources = ["a.jsonl", "shards", column, iter(TEXTS), [{"text": t, "x": print} for t in TEXTS]]
    assert len({read(data)[0] for data in sources}) == 1
    assert read(PAIRS)[0] == read(write("clean.tsv", CLEAN))[0]


def test_an_endless_iterable_is_read_as_far_as_asked_and_its_exception_is_raised():
    assert "only the first 5,000 tokens" in read(itertools.cycle(TEXTS), data_tokens=5000)[1]
    with pytest.raises(ZeroDivisionError):
        read(f"text {1 / (50 - n)}" for n in range(99))


def llmc(ids, magic=20240520, version=1, dtype="<u2"):
    return (
        struct.pack("<3i", magic, version, len(ids)).ljust(1024, b"\0")
        + ids.astype(dtype).tobytes()
    )


def test_ids_train_alike_in_every_layout():
    text = write("text.txt", "".join(TEXTS) + "\n")
    ids = np.frombuffer(Path(text).read_bytes(), np.uint8)
    tfvk.tokenize(text, out="own.bin")
    for index, part in enumerate(np.array_split(ids, 21)):
        write(f"shards/data_train_{index:03}.bin", llmc(part))
    write("shards/meta.pkl", "")

    def outcome(data, **options):
        (result,) = tfvk.train(data=data, **SMALL | {"steps": 3, "vocab": 256} | options)
        return result["loss_last"], result["valid_loss"]

    wanted = outcome(text)
    assert outcome("own.bin") == outcome("shards") == wanted
    assert outcome(write("bare.bin", ids.astype("<u2").data)) == wanted
    assert outcome(write("wide.bin", ids.astype("<u4").data), format="uint32") == wanted
    assert outcome(write("llama.bin", llmc(ids, 20240801, 7, "<u4"))) == wanted
    assert "left out of shards: meta.pkl" in read("shards", tokenizer=None)[1]
    assert tfvk.eval(model="run/best", data="bare.bin")[0]["tokens"] == len(ids) - 1


def test_a_file_of_ids_keeps_its_tokenizer():
    tfvk.tokenize(write("a.txt", " ".join(TEXTS)), tokenizer="word", out=write("d/train.bin", ""))
    tfvk.tokenize(write("b.txt", "words some has"), tokenizer="word", out="d/val.bin")
    with pytest.raises(tfvk.InputError, match=r"val\.bin was made with another tokenizer"):
        read("d", tokenizer=None)
    tfvk.tokenize("b.txt", tokenizer="d/train.bin", out="d/val.bin")
    read("d", tokenizer=None)
    assert tfvk.Model(checkpoint="run/best").detokenize([2]) == "document"


def test_an_id_past_the_vocabulary_is_refused_with_its_place():
    ids = np.arange(500) % 50
    ids[321] = 77
    with pytest.raises(tfvk.InputError, match=r"a\.bin has the id 77 at index 321 \(byte 1666\)"):
        read(write("a.bin", llmc(ids)), tokenizer=None, vocab=60)


def test_a_huge_file_is_not_read_whole():
    os.truncate(write("huge.bin", (np.arange(9000) % 50).astype("<u2").data), 10 << 30)
    tfvk.train(data="huge.bin", order="epochs", eval_tokens=100, **SMALL)
    mapped = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    assert int(mapped) < 2 << 20


def test_a_run_that_release_0_1_began_on_a_misread_file_goes_on():
    """That release took a CSV for running text, and its recipe names no format."""
    tfvk.train(data=write("a.csv", SEMICOLONS), format="text", **SMALL)
    state = json.loads(Path("run/last/training.json").read_text())
    del state["recipe"]["format"], state["recipe"]["reading"]
    Path("run/last/training.json").write_text(json.dumps(state))
    assert tfvk.train(out="run", resume=True, steps=2)[0]["steps"] == 2
