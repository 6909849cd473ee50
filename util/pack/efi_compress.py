"""Compress a file as UEFI 2.10, section 19 describes, for a driver in an option ROM.

The firmware unpacks this format itself, so the driver inside can carry a Secure Boot signature.
"""

import argparse
import heapq
import struct
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

WINDOW = 8192
SHORTEST_MATCH = 3
LONGEST_MATCH = 256
FIRST_MATCH_SYMBOL = 256
LONGEST_CODE = 16
# Each block has codes of its own. Programs change their nature about this often.
BLOCK_TOKENS = 6000

# A literal byte or a match length, and for a match the distance less one.
Token = tuple[int, int]


def longest_match(data: bytes, at: int) -> tuple[int, int]:
    """Return the length and start of the nearest longest earlier copy, or a length of 0."""
    limit = min(LONGEST_MATCH, len(data) - at)
    best = (0, 0)
    length = SHORTEST_MATCH
    while length <= limit:
        start = data.rfind(data[at:at + length], max(0, at - WINDOW), at + length - 1)
        if start < 0:
            break
        while length < limit and data[start + length] == data[at + length]:
            length += 1
        best = (length, start)
        length += 1
    return best


def tokenize(data: bytes) -> list[Token]:
    tokens = []
    at = 0
    length, start = longest_match(data, at)
    while at < len(data):
        following = longest_match(data, at + 1)
        if length and length >= following[0]:
            tokens.append((FIRST_MATCH_SYMBOL + length - SHORTEST_MATCH, at - start - 1))
            at += length
            length, start = longest_match(data, at)
        else:
            tokens.append((data[at], 0))
            at += 1
            length, start = following
    return tokens


def code_lengths(counts: Counter[int]) -> Counter[int]:
    """Huffman's lengths, with the counts flattened until no code is too long."""
    while True:
        lengths: Counter[int] = Counter()
        trees = sorted((count, [symbol]) for symbol, count in counts.items())
        while len(trees) > 1:
            (weight_a, a), (weight_b, b) = heapq.heappop(trees), heapq.heappop(trees)
            lengths.update(a + b)
            heapq.heappush(trees, (weight_a + weight_b, a + b))
        if max(lengths.values(), default=0) <= LONGEST_CODE:
            return lengths
        counts = Counter({symbol: count // 2 + 1 for symbol, count in counts.items()})


def bits(value: int, width: int) -> str:
    return format(value, f"0{width}b") if width else ""


class Code:
    """A canonical Huffman code. With one symbol or none, a symbol takes no bits at all."""

    def __init__(self, symbols: Iterable[int]) -> None:
        counts = Counter(symbols)
        lengths = code_lengths(counts)
        self.only_symbol = min(counts, default=0)
        self.lengths = [lengths[symbol] for symbol in range(max(lengths, default=-1) + 1)]
        self.words = {self.only_symbol: ""}
        used = 0
        for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
            self.words[symbol] = bits(used >> (LONGEST_CODE - length), length)
            used += 1 << (LONGEST_CODE - length)

    def count_field(self, width: int) -> str:
        if self.lengths:
            return bits(len(self.lengths), width)
        return bits(0, width) + bits(self.only_symbol, width)

    def describe_plainly(self, width: int, skips_zeros: bool) -> str:
        """The form of the two small codes. One of them counts up to 3 zeros after its third."""
        text = self.count_field(width)
        rest = list(self.lengths)
        while rest:
            length = rest.pop(0)
            text += bits(length, 3) if length < 7 else "1" * (length - 4) + "0"
            if skips_zeros and len(self.lengths) - len(rest) == 3:
                zeros = next((i for i, other in enumerate(rest[:3]) if other), len(rest[:3]))
                text += bits(zeros, 2)
                del rest[:zeros]
        return text


def length_symbols(lengths: list[int]) -> list[tuple[int, str]]:
    """The main code's lengths, as symbols of the extra code with their following bits."""
    symbols: list[tuple[int, str]] = []
    zeros = 0
    for length in lengths:
        if not length:
            zeros += 1
            continue
        if zeros >= 20:
            symbols.append((2, bits(zeros - 20, 9)))
        elif zeros >= 3:
            symbols += [(0, "")] * (zeros - 18) + [(1, bits(min(zeros, 18) - 3, 4))]
        else:
            symbols += [(0, "")] * zeros
        symbols.append((length + 2, ""))
        zeros = 0
    return symbols


def encode_block(tokens: list[Token]) -> str:
    main_code = Code(symbol for symbol, _ in tokens)
    positions = Code(distance.bit_length() for symbol, distance in tokens
                     if symbol >= FIRST_MATCH_SYMBOL)
    lengths = length_symbols(main_code.lengths)
    extra = Code(symbol for symbol, _ in lengths)

    parts = [bits(len(tokens), 16), extra.describe_plainly(5, skips_zeros=True),
             main_code.count_field(9)]
    parts += [extra.words[symbol] + following for symbol, following in lengths]
    parts.append(positions.describe_plainly(4, skips_zeros=False))
    for symbol, distance in tokens:
        parts.append(main_code.words[symbol])
        if symbol >= FIRST_MATCH_SYMBOL:
            parts.append(positions.words[distance.bit_length()] + format(distance, "b")[1:])
    return "".join(parts)


def compress(data: bytes) -> bytes:
    tokens = tokenize(data)
    stream = "".join(encode_block(tokens[at:at + BLOCK_TOKENS])
                     for at in range(0, len(tokens), BLOCK_TOKENS))
    size = len(stream) // 8 + 2  # whole bytes, and a zero byte to end them
    return struct.pack("<II", size, len(data)) + int(stream.ljust(8 * size, "0"), 2).to_bytes(
        size, "big")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    try:
        options.output.write_bytes(compress(options.input.read_bytes()))
    except OSError as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
