"""Random aggregation expressions, and documents with a field of each kind that they take.

An operand is mostly of the kind that its operator wants, and sometimes null, missing or of any other.
"""

import math
from random import Random
from typing import Any

from bson import DatetimeMS, Decimal128, Int64, Regex

import values
from filters import COMPARISONS, PATTERNS
from values import Document

UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"]
# Not a literal null, with which MongoDB's optimiser may drop an operator's other operands, and so their errors.
MISSING = "$nothing"
# Their sums need no rounding. MongoDB rounds at each step, and mapfold once.
ADDENDS = values.SMALL_NUMBERS + [2**31 - 1, Int64(2**40), 0.5, -2.25, math.inf, math.nan, Decimal128("19.99"),
                                  Decimal128("1E+3"), "a", None]

# Kinds whose values come from a list and nowhere else.
CHOICES: dict[str, list[Any]] = {
    "unit": UNITS,
    "zone": ["UTC", "+02", "-0330", "+05:45", "+00:00", MISSING],
    "weekday": ["monday", "Sat", "SUNDAY", "thu"],
    "format": ["%Y-%m-%d", "%H:%M:%S.%L %z %Z", "%j %w %u %U %V %G %%", "%b %B"],
    "amount": [0, 1, -1, 2, 11, -13, 100, Int64(3), 2.0, 1.5, MISSING],
    "bin": [1, 2, 5, 15, MISSING],
    "limit": [1, 2, 0, None],
    "addend": ADDENDS,
    "places": [0, 1, 2, 20, 101, None],
    "tens": [-1, -2, -20],
    "roundable": [number for number in values.NUMBERS if number != -2**31],  # which MongoDB wraps around
    "offset": [0, 1, 2, 3, 9, -1, Int64(1), 2.0],
    "separator": ["a", ",", " ", "b", "é", "ab", "", None],
    "pattern": [*PATTERNS, Regex("^a", "i"), None],
    "options": ["", "i", "s", None],
    "iso": ["2024-02-29", "2024-02-29T12:34:56.789Z", "1969-12-31T23:59:59+05:30", "2024-01-01 10:00", "20240101",
            "2024-01-01T10:00:00.1239-0800", "2023-02-29", "2024-13-01", "soon", "", None],
    "target": ["double", "string", "objectId", "bool", "int", "long", "decimal", 1, 16, "array", None],
    "calendar": ["date", 9],
    "name": ["a", "b", "0"],
}

# For each kind of result, its operators. "kind?" may be left out, "kind*" stands up to three times, and
# "field:kind" makes the operands an object.
OPERATORS: dict[str, list[str]] = {
    "number": [
        "$add number*", "$multiply number*", "$subtract number number", "$subtract date date", "$divide number number",
        "$mod number number", "$abs number", "$ceil number", "$floor number", "$round number places?",
        "$round roundable tens", "$trunc number tens",
        "$trunc number places?", "$sqrt binary", "$exp binary", "$ln binary", "$log10 binary", "$pow binary binary",
        "$sum addend*", "$sum numbers", "$avg addend*", "$avg numbers", "$size array", "$strLenCP text",
        "$strLenBytes text", "$binarySize text", "$bsonSize object",
        "$cmp any any", "$strcasecmp text text", "$indexOfCP text separator small? small?",
        "$indexOfArray array any small? small?", "$toInt any", "$toLong any", "$toDouble any", "$toDecimal any",
        *(f"${part} date" for part in ("year", "month", "dayOfMonth", "hour", "minute", "second", "millisecond",
                                       "dayOfYear", "dayOfWeek", "week", "isoDayOfWeek", "isoWeek", "isoWeekYear")),
        "$hour date:date timezone:zone?", "$isoWeek date:date timezone:zone",
        "$dateDiff startDate:date endDate:date unit:unit timezone:zone? startOfWeek:weekday?"],
    "text": [
        "$concat text*", "$toLower text", "$toUpper text", "$toUpper number", "$substrCP text small small",
        "$substrBytes text offset offset", "$substr text offset offset", "$trim input:text chars:text?",
        "$ltrim input:text chars:text?", "$rtrim input:text chars:text?", "$type any", "$toString any",
        "$toString number", "$replaceOne input:text find:separator replacement:text",
        "$replaceAll input:text find:name replacement:text",
        "$dateToString date:date format:format? timezone:zone? onNull:name?"],
    "date": [
        "$add date amount", "$add amount date", "$subtract date amount", "$toDate date", "$toDate iso",
        "$convert input:iso to:calendar onError:name?",
        "$dateFromString dateString:iso onError:name? onNull:name?",
        "$dateAdd startDate:recent unit:unit amount:amount timezone:zone?",
        "$dateSubtract startDate:recent unit:unit amount:amount timezone:zone?",
        "$dateTrunc date:date unit:unit binSize:bin? timezone:zone? startOfWeek:weekday?"],
    "array": [
        "$concatArrays array*", "$slice array small small?", "$reverseArray array", "$split text separator",
        "$setUnion array*", "$setIntersection array*", "$setDifference array array", "$objectToArray object",
        "$map input:array in:body", "$filter input:array cond:body limit:limit?"],
    "truth": [
        *(f"{name} any any" for name in COMPARISONS), "$and any*", "$or any*", "$not any", "$in any array",
        "$isArray any", "$isNumber any", "$toBool any", "$allElementsTrue array", "$anyElementTrue array",
        "$setEquals array array", "$setIsSubset array array", "$regexMatch input:text regex:pattern options:options?"],
    "other": [
        "$cond any any any", "$cond if:truth then:any else:any", "$ifNull any any any?", "$min any*", "$max any*",
        "$min array", "$max array", "$arrayElemAt array small", "$first array", "$last array", "$toObjectId text",
        "$getField field:name input:any", "$convert input:any to:target onError:name? onNull:name?",
        "$reduce input:array initialValue:any in:fold", "$switch branches:branches default:any?",
        "$let vars:variables in:body"],
}


def constant(rng: Random, kind: str) -> Any:
    match kind:
        case "number":
            return rng.choice(values.NUMBERS)
        case "binary":
            return rng.choice(values.BINARY_NUMBERS)
        case "small":
            return rng.choice(values.SMALL_NUMBERS)
        case "text":
            return rng.choice(values.TEXTS)
        case "date":
            return rng.choice([rng.choice(values.DATES), DatetimeMS(rng.randrange(-10**12, 3 * 10**12))])
        case "recent":
            return DatetimeMS(abs(int(constant(rng, "date"))))
        case "numbers":
            return [rng.choice(ADDENDS) for _ in range(rng.randrange(4))]
        case "array":
            return [values.value(rng, rng.choice([0, 0, 2])) for _ in range(rng.randrange(5))]
        case "object":
            return {rng.choice(values.NAMES): values.value(rng, 2) for _ in range(rng.randrange(4))}
    return values.value(rng, 2)


FIELD_KINDS = ["number", "binary", "small", "text", "date", "recent", "numbers", "array", "object", "any"]
# Never replaced by another kind, to stay clear of differences that docs/queries.md lists.
STRICT_KINDS = ["binary", "recent", "numbers"]


def typed_document(rng: Random) -> Document:
    return {f"{kind}{i}": None if rng.random() < 0.04 else constant(rng, kind)
            for kind in FIELD_KINDS for i in (1, 2) if rng.random() > 0.04}


def operand(rng: Random, kind: str, depth: int) -> Any:
    if kind in CHOICES:
        return rng.choice(CHOICES[kind])
    match kind:
        case "body":
            return rng.choice(["$$this", "$$this.a", {"$gt": ["$$this", operand(rng, "any", 0)]}, {"k": "$$this.b"}])
        case "fold":
            return rng.choice([{"$max": ["$$this", "$$value"]}, ["$$value", "$$this"], {"$add": ["$$value", 1]}])
        case "branches":
            return [{"case": operand(rng, "truth", depth), "then": operand(rng, "any", depth)} for _ in range(2)]
        case "variables":
            return {"this": operand(rng, "any", depth)}
    if kind == "truth" or (kind == "any" and rng.random() < 0.6) or (kind not in STRICT_KINDS and rng.random() < 0.04):
        kind = rng.choice(FIELD_KINDS + ["truth"] * 9 * (depth > 0))
    if kind in OPERATORS and depth > 0 and rng.random() < 0.5:
        return operation(rng, rng.choice(OPERATORS[kind]), depth - 1)
    if rng.random() < 0.25:
        return {"$literal": constant(rng, kind)}
    if kind in ("any", "array", "object") and rng.random() < 0.2:
        return rng.choice(["$", "$$ROOT."]) + f"{kind}1.{values.path(rng)}"
    return f"${kind}{rng.randint(1, 2)}"


def operation(rng: Random, signature: str, depth: int) -> Document:
    name, *parameters = signature.split()
    given = [each.rstrip("?*") for each in parameters
             for _ in range(rng.randrange(4) if each[-1] == "*" else rng.randrange(2) if each[-1] == "?" else 1)]
    if ":" in parameters[0]:
        return {name: {field: operand(rng, kind, depth) for field, kind in (each.split(":") for each in given)}}
    return {name: [operand(rng, kind, depth) for kind in given]}


def expression(rng: Random) -> Document:
    signature = rng.choice([each for group in OPERATORS.values() for each in group])
    return operation(rng, signature, rng.choice([0, 0, 1, 2]))
