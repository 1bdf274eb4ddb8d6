"""Random BSON values and documents, and their two spellings: BSON for MongoDB and Extended JSON for mapfold.

The pools are small and full of edge cases, so that random queries and documents often meet.
"""

import math
from random import Random
from typing import Any

import bson
from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp, json_util
from bson.raw_bson import RawBSONDocument

Document = dict[str, Any]

UNDEFINED = {"$undefined": True}
NAMES = ["a", "a", "a", "b", "b", "c", "0", "1"]
SMALL_NUMBERS: list[Any] = [0, 1, 1, 2, 3, 5, -1, -2, 7, 12, Int64(1), Int64(2), 1.0, 2.0]
BINARY_NUMBERS: list[Any] = SMALL_NUMBERS + [
    54, 255, -100, 2**31 - 1, -2**31, Int64(0), Int64(2**31), Int64(2**53 + 1), Int64(2**63 - 1), Int64(-2**63),
    -0.0, 0.1, 0.5, 1.5, 2.5, -2.5, 2.675, 1234.5678, 1e-7, 2.0**53, 2.0**63, -2.0**63, 1e300, math.inf, -math.inf,
    math.nan]
NUMBERS = BINARY_NUMBERS + [Decimal128(text) for text in (
    "0", "-0.00", "1", "1.0", "0.1", "2.50", "-2.5", "3", "19.99", "1E+3", "9007199254740993", "9223372036854775808",
    "1E+40", "1E-40", "Infinity", "-Infinity", "NaN")]
TEXTS = ["", "a", "a", "A", "b", "ab", "abc", "Abc", "a b", " a\t", "a,b,,c", "a\nb", "a\0b", "é", "É", "café", "日本",
         "😀a", "1", "-12", "2.5", "1e3", "true", "a text of more than sixteen bytes", "65920080aaaaaaaaaaaaaaaa"]
DATES = [DatetimeMS(millis) for millis in (
    0, 1, -1, -86_400_000, 946_684_800_000, 1_609_459_199_999, 1_609_632_000_000, 1_706_745_599_000,
    1_709_208_000_500, 1_735_516_800_000, -2_208_988_800_000)]
BINARIES = [Binary(b""), Binary(b"\x01"), Binary(b"\x36"), Binary(b"\x01", 128), Binary(b"\xff\x00\x01"),
            Binary(b"0123456789abcdef", 4)]
OTHERS: list[Any] = [
    True, False, None, None, MinKey(), MaxKey(), ObjectId("0" * 24), ObjectId("65920080" + "a" * 16), Timestamp(1, 2),
    Timestamp(2**31 + 5, 1), Regex("a"), Regex("^a", "i"), Code("a"), *BINARIES]


def scalar(rng: Random) -> Any:
    return rng.choice(rng.choices([SMALL_NUMBERS, NUMBERS, TEXTS, DATES, OTHERS, [None]], [6, 3, 4, 1, 3, 1])[0])


def value(rng: Random, depth: int, undefined: bool = False) -> Any:
    kind = rng.random() if depth > 0 else 1
    if kind < 0.3:
        return [value(rng, depth - 1, undefined) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
    if kind < 0.6:
        return {rng.choice(NAMES): value(rng, depth - 1, undefined) for _ in range(rng.randrange(4))}
    return UNDEFINED if undefined and rng.random() < 0.02 else scalar(rng)


def path(rng: Random) -> str:
    return ".".join([rng.choice("aab")] + [rng.choice(NAMES) for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 3]))])


def shapeless_document(rng: Random) -> Document:
    return {name: value(rng, rng.randrange(5), undefined=True) for name in "ab" if rng.random() < 0.9}


def to_json(data: Any) -> str:
    return str(json_util.dumps(data, json_options=json_util.CANONICAL_JSON_OPTIONS, ensure_ascii=False))


def to_bson(document: Document) -> RawBSONDocument:
    """Builds the containers itself, because pymongo cannot write undefined."""
    def element(name: str, item: Any) -> bytes:
        if item is UNDEFINED:
            return b"\x06" + name.encode() + b"\0"
        if isinstance(item, dict):
            return b"\x03" + name.encode() + b"\0" + container(item)
        if isinstance(item, list):
            return b"\x04" + name.encode() + b"\0" + container({str(i): inner for i, inner in enumerate(item)})
        return bytes(bson.encode({name: item})[4:-1])

    def container(fields: Document) -> bytes:
        body = b"".join(element(name, item) for name, item in fields.items())
        return (len(body) + 5).to_bytes(4, "little") + body + b"\0"

    return RawBSONDocument(container(document))
