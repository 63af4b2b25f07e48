#!/usr/bin/env python3
"""Counts, by kind, the instructions of each loop that multiplies, in the NAME.txt files that
`tfvk kernels --dump` writes. Inner loops are indented. The counts are static, and only a guide."""

import argparse
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

AMD_KINDS = {
    "matrix": "v_wmma",
    "fma": "v_(fma|mac|mad_f|pk_fma|dot)",
    "shared-load": "ds_(load|read)",
    "shared-store": "ds_(store|write)",
    "global": "(buffer|global)_(load|store)",
    "spill": "scratch",
    "convert": "v_cvt|v_pack",
    "wait": "s_(wait|delay|nop|clause)|buffer_gl|global_inv",
    "barrier": "s_barrier",
    "branch": "s_c?branch",
    "scalar": "s_",
    "move": "v_(mov|perm|readl|writel|readf|swap)",
    "select": "v_(cndmask|cmp)",
    "float": r"v_\w+_f(16|32)",
    "integer": "v_",
}
NVK_KINDS = {
    "matrix": "hmma",
    "fma": "ffma|hfma",
    "shared-load": r"ld\.shared|ldsm",
    "shared-store": r"st\.shared",
    "global": r"(ld|st)\.global",
    "spill": r"(ld|st)\.local",
    "convert": "f2f|i2f|f2i",
    "barrier": "bar|membar",
    "branch": "bra|bclear|bsync|bssy|nop|warpsync",
    "move": "mov|movm|prmt|r2ur|shfl|ldc|bmov",
    "select": "sel|[if]setp|plop",
    "float": "f|mufu|h",
    "integer": "i|lop|shf|lea|shl|shr",
}
# Matched against the whole instruction, with the line that describes a message.
INTEL_KINDS = {
    "matrix": "dpas",
    "spill": r"send.*(, ss \)|OWORD block (read|write), bti 253|scratch)",
    "barrier": "send.*(gateway|fence)",
    "shared-store": "send(?=.*(slm Msg|Surface = 254)).*(store|write)",
    "shared-load": "send.*(slm Msg|Surface = 254)",
    "global": "send",
    "wait": "sync",
    "branch": r"(if|else|endif|while|break|cont)\(",
    "fma": r"mad[^>]*>F\b",
    "convert": r"mov[^>]*>(F\b[^>]*>(?!F\b)|(?!F\b)[^>]*>F\b)",
    "move": "mov",
    "select": "sel|cmp|csel",
    "float": r"[^>]*>H?F\b",
    "integer": "",
}


@dataclass
class Loop:
    depth: int
    kinds: Counter[str]
    innermost: bool

    def share(self, kind: str) -> float:
        return self.kinds[kind] / self.kinds.total()


# Each instruction's kind, and each loop as the set of its instructions' places.
Listing = tuple[list[str], list[set[int]]]


def kind_of(instruction: str, patterns: dict[str, str]) -> str:
    found = (kind for kind, pattern in patterns.items() if re.match(pattern, instruction))
    return next(found, "other")


def backward_jumps(labels: dict[str, int], jumps: list[tuple[int, str]]) -> list[set[int]]:
    ends = {labels[label]: at for at, label in jumps if labels.get(label, at + 1) <= at}
    return [set(range(start, end + 1)) for start, end in sorted(ends.items())]


def read_amd(assembly: str) -> Listing:
    kinds: list[str] = []
    labels, jumps = {}, []
    for line in assembly.splitlines():
        if label := re.match(r"(BB\d+):", line):
            labels[label[1]] = len(kinds)
        elif line.startswith("(invalid"):
            kinds.append("other")
        elif line.startswith("\t") and not line.lstrip().startswith("(then"):
            if jump := re.search(r"branch\w* (BB\d+)", line):
                jumps.append((len(kinds), jump[1]))
            halves = line.split(";")[0].replace("v_dual_", "v_").split("::")
            kinds += [kind_of(half.strip(), AMD_KINDS) for half in halves]
    return kinds, backward_jumps(labels, jumps)


def read_intel(assembly: str) -> Listing:
    kinds: list[str] = []
    labels, jumps = {}, []
    for line in re.sub(r"\n(?=.*MsgDesc)", " ", assembly).splitlines():
        if label := re.match(r"(LABEL\d+):", line):
            labels[label[1]] = len(kinds)
        elif instruction := re.match(r"(?:\([+-]f[^)]*\) )?([a-z][\w. ]*?\(\d+\).*)", line):
            if jump := re.match(r"while.*?(LABEL\d+)", instruction[1]):
                jumps.append((len(kinds), jump[1]))
            kinds.append(kind_of(instruction[1], INTEL_KINDS))
    return kinds, backward_jumps(labels, jumps)


def read_nvk(assembly: str) -> Listing:
    """A loop's exit blocks are printed in its middle, so loops come from the graph of blocks."""
    kinds: list[str] = []
    places, sources = {}, {}
    blocks = re.findall(r"^block\S* (\d+) L\d+ \[(.*?)\] -> \{\n(.*?)^\}", assembly, re.M | re.S)
    for number, earlier, body in blocks:
        start = len(kinds)
        names = re.findall(r"^\s*(?:@\S+)?(?:.*? = )?\s*(\S+).*// delay", body, re.M)
        kinds += [kind_of(name, NVK_KINDS) for name in names]
        places[int(number)] = range(start, len(kinds))
        sources[int(number)] = [int(source) for source in re.findall(r"\d+", earlier)]
    loops = []
    for head in places:
        waiting = [source for source in sources[head] if source >= head]
        members = {head} if waiting else set()
        while waiting:
            if (block := waiting.pop()) not in members:
                members.add(block)
                waiting += sources[block]
        if members:
            loops.append({at for block in members for at in places[block]})
    return kinds, loops


def multiplying_loops(file: Path) -> list[Loop]:
    readers = {
        "### NAK assembly": read_nvk,
        "### GEN Assembly": read_intel,
        "### Assembly": read_amd,
    }
    text = file.read_text(errors="replace")
    title = next((title for title in readers if title in text), None)
    if not title:
        raise ValueError(f"{file} holds no assembly from RADV, ANV or NVK")
    kinds, loops = readers[title](text.split(title)[1])
    counted = [(loop, Counter(kinds[at] for at in loop)) for loop in loops]
    chosen = [(loop, count) for loop, count in counted if count["matrix"] or count["fma"] >= 32]
    # A loop that is left in its middle shows as two that overlap. The shorter is the inner one.
    return [
        Loop(
            depth=sum(loop <= other for other in loops),
            kinds=count,
            innermost=not any(loop & other and len(other) < len(loop) for other, _ in chosen),
        )
        for loop, count in chosen
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    for file in parser.parse_args().files:
        try:
            loops = multiplying_loops(file)
        except (OSError, ValueError) as error:
            parser.error(str(error))
        print(file)
        for loop in loops:
            counts = ", ".join(f"{kind} {count}" for kind, count in loop.kinds.most_common())
            print(f"{'  ' * loop.depth}{loop.kinds.total()}: {counts}")


if __name__ == "__main__":
    main()
