"""Random pipelines, and documents for them.

MongoDB leaves some orders open that mapfold fixes. So each stage is drawn twice: as mapfold gets it, and with the
stages around it that make MongoDB give the order that docs/pipelines.md promises.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

from bson import DatetimeMS, Decimal128, Int64, ObjectId

from values import Document

NAMES = ["a", "a", "b", "b", "c", "n", "k"]
# No two are equal, since it is open which of 1 and 1.0 stands for both. Their sums need no rounding.
NUMBERS: list[Any] = [0, 1, 1, 2, 2, 3, -1, 2**31 - 1, Int64(4), Int64(2**40), 0.5, -2.25, 6.0, Decimal128("7.50")]
OTHERS: list[Any] = ["", "a", "a", "b", "é", True, False, None, None, DatetimeMS(0), DatetimeMS(86_400_000),
                     ObjectId("0" * 24)]
NUMBERED: list[Document] = [
    {"$group": {"_id": None, "d": {"$push": "$$ROOT"}}}, {"$unwind": {"path": "$d", "includeArrayIndex": "i"}},
    {"$replaceWith": {"$mergeObjects": ["$d", {"_n": "$i"}]}}]
# MongoDB keeps the order of ties in a sort of so many.
FEW: Document = {"$limit": 16}
IN_KEY_ORDER: list[Document] = [{"$set": {"_k": {"k": "$_id"}}}, {"$sort": {"_k": 1}}, {"$unset": "_k"}]


@dataclass
class Stages:
    ours: list[Document] = field(default_factory=list)
    theirs: list[Document] = field(default_factory=list)

    @staticmethod
    def both(stage: Document) -> "Stages":
        return Stages([stage], [stage])


def value(rng: Random, depth: int) -> Any:
    kind = rng.random() if depth > 0 else 1
    if kind < 0.3:
        return [value(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 3]))]
    if kind < 0.55:
        return {rng.choice("abc"): value(rng, depth - 1) for _ in range(rng.randrange(4))}
    return rng.choice(NUMBERS if rng.random() < 0.6 else OTHERS)


def document(rng: Random, number: int) -> Document:
    """`n` is always a number, and `k` has few values and is no array."""
    fields = [(name, value(rng, rng.randrange(4))) for name in "abc" if rng.random() < 0.85]
    fields += [("n", rng.choice(NUMBERS))] + [("k", rng.choice([1, 2, "a", None]))] * (rng.random() < 0.9)
    rng.shuffle(fields)
    return {"_id": number} | dict(fields)


class Drawer:
    """Draws pipelines that may read the collection `other` and the variables."""

    def __init__(self, rng: Random, other: str, variables: tuple[str, ...] = (), depth: int = 0) -> None:
        self.rng, self.other, self.variables, self.depth = rng, other, variables, depth

    def pipeline(self, least: int = 1, most: int = 5) -> Stages:
        kinds: list[Callable[[], Stages]] = [self.match, self.project, self.set, self.unwind, self.group, self.sort] * 3
        kinds += [self.unset, self.slice, self.slice, self.replace, self.count, self.bucket, self.windows, self.windows]
        kinds += [self.even_buckets, self.graph, self.redact, self.sample]
        kinds += [self.lookup, self.lookup, self.lookup, self.union] * (self.depth < 2)
        kinds += [self.facet, self.documents] * (self.depth == 0)
        drawn = [self.rng.choice(kinds)() for _ in range(self.rng.randint(least, most))]
        return Stages([stage for each in drawn for stage in each.ours],
                      [stage for each in drawn for stage in each.theirs])

    def inner(self, *variables: str) -> "Drawer":
        return Drawer(self.rng, self.other, self.variables + variables, self.depth + 1)

    def some(self, count: int = 3) -> range:
        return range(self.rng.randint(1, count))

    def path(self) -> str:
        steps = self.rng.choice([0, 0, 0, 0, 1, 1, 2])
        return ".".join([self.rng.choice("aabc" if steps else NAMES + ["_id"]), *self.rng.choices("abc", k=steps)])

    def paths(self) -> list[str]:
        """None lies inside another."""
        drawn = {self.path(): 0 for _ in self.some()}
        return [path for path in drawn if not any(path.startswith(other + ".") for other in drawn)]

    def operand(self) -> Any:
        if self.variables and self.rng.random() < 0.3:
            return "$$" + self.rng.choice(self.variables)
        return "$" + self.path()

    def expression(self) -> Any:
        """It cannot fail, since MongoDB's optimiser decides which documents it sees."""
        one, two = self.operand(), self.operand()
        return self.rng.choice([one] * 8 + [
            {"$literal": value(self.rng, 1)}, [one, two], {"a": one, "b": two}, {"$ifNull": [one, two]}, {"$type": one},
            {"$cond": [one, two, "$$REMOVE"]}, {"$gt": [one, two]}, {"$max": one}])

    def single(self) -> Any:
        expression = self.expression()
        return {"$ifNull": [expression, 0]} if isinstance(expression, list) else expression

    def match(self) -> Stages:
        rng = self.rng
        test = rng.choice([{"$exists": rng.random() < 0.7}, {"$ne": value(rng, 0)}, {"$gte": 1}, {"$lt": 3},
                           {"$in": [value(rng, 1) for _ in range(8)]}, {"$not": {"$type": "array"}}])
        comparison = {rng.choice(["$gt", "$lte", "$ne"]): [self.operand(), self.operand()]}
        return Stages.both({"$match": {"$expr": comparison} if rng.random() < 0.25 else {self.path(): test}})

    def project(self) -> Stages:
        rng = self.rng
        keeps = rng.random() < 0.75
        fields = {path: self.expression() if keeps and rng.random() < 0.35 else int(keeps) for path in self.paths()}
        return Stages.both({"$project": fields | ({"_id": 0} if rng.random() < 0.3 else {})})

    def set(self) -> Stages:
        return Stages.both({"$set": {path: self.expression() for path in self.paths()}})

    def unset(self) -> Stages:
        return Stages.both({"$unset": self.paths()})

    def replace(self) -> Stages:
        one = self.operand()
        return Stages.both({"$replaceWith": self.rng.choice([
            {"a": "$$ROOT", "k": one}, {"$cond": [{"$eq": [{"$type": one}, "object"]}, one, "$$ROOT"]},
            {"$mergeObjects": [{"c": one}, "$$ROOT"]}])})

    def unwind(self, path: str = "") -> Stages:
        options: Document = self.rng.choice([{}, {}, {"includeArrayIndex": self.rng.choice(["n", "c.c"])}])
        options |= {"path": "$" + (path or self.path()), "preserveNullAndEmptyArrays": self.rng.random() < 0.5}
        return Stages.both({"$unwind": options})

    def order(self) -> Document:
        """Only the first path may have arrays."""
        return {path: self.rng.choice([1, -1]) for path in [self.path(), "k"][:self.rng.randint(1, 2)]}

    def sort(self) -> Stages:
        order = self.rng.choice([self.order(), self.order(), {"_id": 1}])
        return Stages([{"$sort": order}], [*NUMBERED, {"$sort": order | {"_n": 1}}, {"$unset": "_n"}])

    def slice(self) -> Stages:
        return Stages.both(self.rng.choice([{"$limit": self.rng.randint(1, 9)}, {"$skip": self.rng.randint(0, 4)}]))

    def accumulator(self) -> Document:
        rng, one = self.rng, self.single()
        return rng.choice([
            {rng.choice(["$sum", "$avg", "$stdDevPop", "$stdDevSamp"]): rng.choice(["$n", one])},
            {rng.choice(["$min", "$max", "$first", "$last", "$push", "$addToSet"]): one},
            {rng.choice(["$min", "$max", "$first", "$last", "$push", "$addToSet"]): one},
            {rng.choice(["$firstN", "$lastN", "$minN", "$maxN"]): {"n": rng.randint(1, 3), "input": one}},
            rng.choice([{"$count": {}}, {"$median": {"input": "$n", "method": "approximate"}},
                        {"$percentile": {"input": one, "p": [0, 0.3, 0.9], "method": "approximate"}}])])

    @staticmethod
    def sorting_sets(fields: dict[str, Document]) -> list[Document]:
        """The set of a sliding window may hold a missing value, which only a later stage sees."""
        there = {"$ne": [{"$type": "$$this"}, "missing"]}
        return [{"$set": {name: {"$sortArray": {"input": {"$filter": {"input": "$" + name, "cond": there}},
                                                "sortBy": 1}}}}
                for name, accumulator in fields.items() if "$addToSet" in accumulator]

    def group(self) -> Stages:
        rng = self.rng
        key = rng.choice([None, "$k", "$k", self.expression(), {"a": "$k", "b": self.operand()}, {"c": self.operand()}])
        fields = {rng.choice(NAMES): self.accumulator() for _ in range(rng.randrange(4))}
        theirs, before = dict(fields), []
        if rng.random() < 0.1:
            one = self.operand()
            fields["c"] = theirs["c"] = {"$mergeObjects": {"$cond": [{"$eq": [{"$type": one}, "object"]}, one, None]}}
        if rng.random() < 0.15:
            name, order = rng.choice(["$top", "$bottom", "$topN", "$bottomN"]), {rng.choice(NAMES): rng.choice([1, -1])}
            operand = {"output": self.expression()} | ({"n": 2} if name.endswith("N") else {})
            fields["b"] = {name: operand | {"sortBy": order}}
            theirs["b"], before = {name: operand | {"sortBy": order | {"_n": 1}}}, NUMBERED
        return Stages([{"$group": {"_id": key} | fields}],
                      [*before, {"$group": {"_id": key} | theirs}, *self.sorting_sets(theirs), *IN_KEY_ORDER])

    def count(self) -> Stages:
        if self.rng.random() < 0.4:
            return Stages.both({"$count": "n"})
        stage = {"$sortByCount": self.operand()}
        return Stages([stage], [stage, IN_KEY_ORDER[0], {"$sort": {"count": -1, "_k": 1}}, IN_KEY_ORDER[2]])

    def bucket(self) -> Stages:
        fields = {self.rng.choice(NAMES): self.accumulator() for _ in range(self.rng.randrange(3))}
        operand = {"groupBy": self.rng.choice(["$n", self.operand()]), "default": self.rng.choice([None, "z", -9]),
                   "boundaries": self.rng.choice([[0, 2, 6.0], [-1, 0.5, Int64(4), 100], ["a", "b", "c"]])}
        stage = {"$bucket": operand | ({"output": fields} if fields else {})}
        return Stages([stage], [stage, *self.sorting_sets(fields), *IN_KEY_ORDER])

    def even_buckets(self) -> Stages:
        rng = self.rng
        fields = {rng.choice(NAMES): self.accumulator() for _ in range(rng.randrange(3))}
        operand = {"groupBy": rng.choice(["$n", self.operand()]), "buckets": rng.randint(1, 7)}
        operand |= {"output": fields} if fields else {}
        before: list[Document] = [FEW]
        if rng.random() < 0.4:
            series = ["R5", "R10", "R20", "R40", "R80", "1-2-5", "E6", "E12", "E24", "E48", "E96", "E192", "POWERSOF2"]
            operand |= {"groupBy": "$n", "granularity": rng.choice(series + ["POWERSOF2"])}
            before.append({"$match": {"$expr": {"$and": [{"$isNumber": "$n"}, {"$gte": ["$n", 0]}]}}})
        stages = [*before, {"$bucketAuto": operand}]
        return Stages(stages, [*NUMBERED, {"$unset": "_n"}, *stages, *self.sorting_sets(fields)])

    def graph(self) -> Stages:
        rng = self.rng
        operand: Document = {"from": self.other, "startWith": self.expression(), "connectFromField": self.path(),
                             "connectToField": self.path(), "as": "a"}
        depth = "d" if operand["connectFromField"].startswith("c") else "c"  # or MongoDB would follow the depth
        extras = {"maxDepth": rng.randrange(3), "depthField": depth, "restrictSearchWithMatch": {"n": {"$gte": 1}}}
        operand |= {name: value for name, value in extras.items() if rng.random() < 0.5}
        stages = [{"$graphLookup": operand}, {"$set": {"a": {"$sortArray": {"input": "$a", "sortBy": {"_id": 1}}}}}]
        return Stages(stages, list(stages))

    def redact(self) -> Stages:
        test = self.rng.choice([self.operand(), {"$gt": [self.operand(), "$$ROOT.n"]}, {"$ne": ["$$CURRENT.a", 1]}])
        return Stages.both({"$redact": {"$cond": [test, "$$DESCEND", self.rng.choice(["$$PRUNE", "$$KEEP"])]}})

    def sample(self) -> Stages:
        """Only the number of documents can be compared."""
        stages: list[Document] = [{"$sample": {"size": self.rng.randrange(15)}}, {"$match": {"$sampleRate": 1}},
                                  {"$count": "n"}]
        return Stages(stages, list(stages))

    def documents(self) -> Stages:
        made = [{"a": {"$literal": value(self.rng, 2)}, "k": 1} for _ in range(self.rng.randrange(3))]
        return Stages.both(self.rng.choice([
            {"$unionWith": {"pipeline": [{"$documents": made}]}},
            {"$lookup": {"localField": "k", "foreignField": "k", "pipeline": [{"$documents": made}], "as": "b"}},
            {"$lookup": {"let": {"v": self.single()}, "pipeline": [{"$documents": [{"c": "$$v"}]}], "as": "b"}}]))

    def windows(self) -> Stages:
        rng = self.rng
        by_number = rng.random() < 0.3
        path = "n" if by_number else rng.choice(["n", "k"])
        # Their order is known only where the values are no arrays.
        guard = {"$match": {"$expr": {"$and": [{"$not": {"$isArray": "$k"}}, {"$not": {"$isArray": "$n"}},
                                               {"$isNumber": "$n"} if by_number else True]}}}

        def output() -> Document:
            low, high = sorted(rng.choices(range(-3, 4), k=2))
            bounds = [rng.choice([low, low, "unbounded"]), rng.choice([high, high, "unbounded"])]
            bounds = rng.choice([bounds] * 4 + [["unbounded", "current"], ["current", "unbounded"]])
            window = {"window": {"range" if by_number else "documents": bounds}} if rng.random() < 0.8 else {}
            return rng.choice([self.accumulator() | window] * 4 + [
                {rng.choice(["$rank", "$denseRank", "$documentNumber"]): {}}, {"$locf": self.single()},
                {"$shift": {"output": self.expression(), "by": low} | rng.choice([{}, {"default": "z"}])}])

        def series() -> Document:
            window = {"window": {"documents": sorted(rng.choices(range(-3, 4), k=2))}}
            gaps = {"$cond": [{"$gt": ["$k", 1]}, "$n", None]}
            return rng.choice([
                {"$expMovingAvg": {"input": gaps, "N": 3}}, {"$linearFill": gaps},
                {rng.choice(["$derivative", "$integral"]): {"input": "$n"}} | window,
                {rng.choice(["$covariancePop", "$covarianceSamp"]): ["$_id", gaps]} | window])

        if rng.random() < 0.15:
            plain = {"$match": {"$expr": {"$and": [{"$eq": [{"$type": "$_id"}, "int"]}, {"$gte": ["$n", -9]},
                                                   {"$lt": ["$n", 7]}]}}}
            stages = [plain, FEW, {"$setWindowFields": {"sortBy": {"_id": 1}, "output": {"c": series()}}},
                      {"$set": {"c": {"$toDouble": "$c"}}}]
            return Stages(stages, [*NUMBERED, {"$unset": "_n"}, *stages])
        outputs = {rng.choice("abc"): output() for _ in self.some(2)}
        operand: Document = {"sortBy": {path: 1 if by_number else rng.choice([1, -1])}, "output": outputs}
        stages = [guard, FEW, {"$setWindowFields": operand | rng.choice([{}, {"partitionBy": "$k"}])}]
        if any(each.keys() & {"$stdDevPop", "$stdDevSamp"} for each in outputs.values()):
            # MongoDB's deviation is lost to rounding once a very large number has left the window.
            stages.insert(0, {"$match": {"n": {"$not": {"$gt": 10**6}}}})
        stages += [{"$set": {name: {"$toDouble": "$" + name}}} for name, each in outputs.items()
                   if each.keys() & {"$sum", "$avg", "$stdDevPop", "$stdDevSamp"}]
        return Stages(stages, [*NUMBERED, {"$unset": "_n"}, *stages, *self.sorting_sets(outputs)])

    def lookup(self) -> Stages:
        rng = self.rng
        form = rng.choice(["fields", "fields", "both", "let", "let", "alone"])
        name = f"v{self.depth}"
        operand: Document = {"from": self.other, "as": rng.choice(["a", "b", "c", "a.b"])}
        if form in ("fields", "both"):
            operand |= {"localField": self.path(), "foreignField": self.path()}
        if form in ("both", "let"):
            operand["let"] = {name: self.single()}
        inner = (self.inner(name) if "let" in operand else self.inner()).pipeline(0, 2)
        if form == "let":
            one, variable = "$" + self.path(), "$$" + name
            test = rng.choice([{"$eq": [one, variable]}, {"$and": [{"$eq": [variable, one]}, {"$gt": ["$n", 0]}]},
                               {"$in": [one, [variable, 2]]}, {"$in": [variable, [one, "$k"]]},
                               {"$lt": [one, variable]}])
            for side in (inner.ours, inner.theirs):
                side.insert(0, {"$match": {"$expr": test}})
        after = self.unwind(operand["as"]).ours * (rng.random() < 0.3)
        if form == "fields":
            return Stages([{"$lookup": operand}, *after], [{"$lookup": operand}, *after])
        return Stages([{"$lookup": operand | {"pipeline": inner.ours}}, *after],
                      [{"$lookup": operand | {"pipeline": inner.theirs}}, *after])

    def union(self) -> Stages:
        inner = self.inner().pipeline(0, 2)
        return Stages([{"$unionWith": {"coll": self.other, "pipeline": inner.ours}}],
                      [{"$unionWith": {"coll": self.other, "pipeline": inner.theirs}}])

    def facet(self) -> Stages:
        inner = {name: self.inner().pipeline(1, 2) for name in "ba"[:self.rng.randint(1, 2)]}
        return Stages([{"$facet": {name: each.ours for name, each in inner.items()}}],
                      [{"$facet": {name: each.theirs for name, each in inner.items()}}])

    def merge(self, into: str) -> Document:
        rng = self.rng
        rewrite = [*Drawer(rng, "", ("new", "new.a")).set().ours, *self.unset().ours]
        matched = rng.choice(["merge", "replace", "keepExisting", rewrite])
        unmatched = "insert" if matched == "keepExisting" else rng.choice(["insert", "discard"])
        return {"$merge": {"into": into, "whenMatched": matched, "whenNotMatched": unmatched}}
