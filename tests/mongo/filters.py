"""Random filters and sorts for shapeless documents. A few are malformed, which both sides must refuse."""

from random import Random
from typing import Any

from bson import Regex

import values
from values import Document

COMPARISONS = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]
PATTERNS = ["a", "^a", "b$", "^.$", "^a.b$", "É", r"\d", r"^\w+$", "a b", "^(a|b)+$", r"\bb", "", r"\p{Han}"]
TYPES = ["double", "string", "object", "array", "binData", "undefined", "objectId", "bool", "date", "null", "regex",
         "javascript", "symbol", "int", "timestamp", "long", "decimal", "minKey", "maxKey", "number", 1, 2, 4.0, 10,
         16, -1, 127]


def literal(rng: Random) -> Any:
    return values.value(rng, rng.choice([0, 0, 0, 1, 2]))


def regex(rng: Random) -> Regex[str]:
    return Regex(rng.choice(PATTERNS), rng.choice(["", "", "i", "m", "s", "x", "imsx"]))


def literal_or_regex(rng: Random) -> Any:
    return regex(rng) if rng.random() < 0.1 else literal(rng)


def element_match(rng: Random, depth: int) -> Document:
    return {"$elemMatch": operators(rng, depth - 1) if rng.random() < 0.5 else query(rng, depth - 1, inner=True)}


def operator(rng: Random, depth: int) -> Document:
    kind = rng.choice(["compare"] * 5 + ["in", "in", "exists", "type", "all", "size", "regex", "mod", "bits"]
                      + ["not", "not", "element", "element", "all elements"] * (depth > 0))
    match kind:
        case "compare":
            return {rng.choice(COMPARISONS): literal(rng)}
        case "in":
            return {rng.choice(["$in", "$nin"]): [literal_or_regex(rng) for _ in range(rng.choice([0, 1, 2, 4, 40]))]}
        case "exists":
            return {"$exists": rng.choice([True, False, values.scalar(rng)])}
        case "type":
            return {"$type": rng.choice([rng.choice(TYPES), rng.sample(TYPES, 3)])}
        case "all":
            return {"$all": [literal_or_regex(rng) for _ in range(rng.choice([0, 1, 1, 2]))]}
        case "size":
            return {"$size": rng.choice(values.SMALL_NUMBERS)}
        case "regex":
            return rng.choice([{"$regex": regex(rng)}, {"$regex": rng.choice(PATTERNS)},
                               {"$regex": rng.choice(PATTERNS), "$options": rng.choice(["", "i", "sm"])}])
        case "mod":
            return {"$mod": [rng.choice(rng.choice([[2, 3, -1], values.NUMBERS])), rng.choice([0, 1, -1, 1.5])]}
        case "bits":
            mask = rng.choice([rng.choice(values.NUMBERS), rng.randrange(8), rng.choice(values.BINARIES),
                               rng.sample([0, 1, 2, 5, 16, 31, 63, 64, 200], rng.randrange(3))])
            return {"$bits" + rng.choice(["All", "Any"]) + rng.choice(["Set", "Clear"]): mask}
        case "not":
            return {"$not": regex(rng) if rng.random() < 0.15 else operators(rng, depth - 1)}
        case "element":
            return element_match(rng, depth)
    return {"$all": [element_match(rng, depth) for _ in range(rng.randint(1, 2))]}


def operators(rng: Random, depth: int) -> Document:
    chosen: Document = {}
    for _ in range(rng.choice([1, 1, 1, 2])):
        chosen |= operator(rng, depth)
    if rng.random() < 0.01:
        chosen[rng.choice([name for name in chosen if name != "$elemMatch"] or ["$and"])] = literal(rng)
    return chosen


def comparison_expr(rng: Random) -> Document:
    """An $expr that cannot fail, and so may stand anywhere: MongoDB promises no order among clauses."""
    field = "$" + values.path(rng)
    other = rng.choice(["$" + values.path(rng), {"$literal": literal(rng)}])
    return {"$expr": rng.choice([field, {"$in": [field, {"$literal": [literal(rng) for _ in range(5)]}]}]
                                + [{rng.choice(COMPARISONS): rng.sample([field, other], 2)}] * 4)}


def query(rng: Random, depth: int, inner: bool = False) -> Document:
    clauses: Document = {}
    for _ in range(rng.choice([1, 1, 1, 2])):
        kind = rng.random()
        path = rng.choice(values.NAMES) if inner and rng.random() < 0.5 else values.path(rng)
        if kind < 0.15 and depth > 0:
            clauses[rng.choice(["$and", "$or", "$nor"])] = [query(rng, depth - 1, inner)
                                                            for _ in range(rng.randint(1, 3))]
        elif kind < 0.23 and not inner:
            clauses |= comparison_expr(rng)
        else:
            clauses[path] = literal_or_regex(rng) if kind < 0.4 else operators(rng, depth)
    return clauses


def sort(rng: Random) -> Document:
    """Ends with _id, because MongoDB promises no order among ties."""
    paths = [values.path(rng) for _ in range(rng.choice([1, 1, 2, 3]))]
    return {path: rng.choice([1, -1]) for path in [*paths, "_id"]}
