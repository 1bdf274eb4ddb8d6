"""MongoDB's operators, each with the expression of mapfold's own that gives the same."""
import json
from typing import Any, Iterator

# Over the file `marks`, as the values of a sum.
NUMBERS: dict[str, Any] = {
    "id * marks + id": {"$add": [{"$multiply": ["$id", "$marks"]}, "$id"]},
    "id + marks + 1": {"$add": ["$id", "$marks", 1]},
    "abs(marks - id % 100)": {"$abs": {"$subtract": ["$marks", {"$mod": ["$id", 100]}]}},
    "floor(marks * 0.3)": {"$floor": {"$multiply": ["$marks", 0.3]}},
    "round(marks / 7, 2)": {"$round": [{"$divide": ["$marks", 7]}, 2]},
}
# Over the file `extended`, as the keys of a count.
DATES: dict[str, Any] = {
    "day(at)": {"$dayOfMonth": {"date": "$at", "timezone": "Europe/Paris"}},
    "date(at)": {"$dateToString": {"date": "$at", "format": "%Y-%m-%d", "timezone": "Europe/Paris"}},
    'text(at, "%d %H:%M")': {"$dateToString": {"date": "$at", "format": "%d %H:%M", "timezone": "Europe/Paris"}},
    'bucket(at, "1d")': {"$dateTrunc": {"date": "$at", "unit": "day", "timezone": "Europe/Paris"}},
    "at + 7200000": {"$dateAdd": {"startDate": "$at", "unit": "hour", "amount": 2}},
    'at - time("2024-01-01T00:00Z")': {
        "$dateDiff": {"startDate": {"$toDate": "2024-01-01"}, "endDate": "$at", "unit": "millisecond"}},
}


def twins() -> Iterator[tuple[str, list[str], list[str]]]:
    """A row's name, its job, and its pipeline."""
    for call, operator in (NUMBERS | DATES).items():
        if call in NUMBERS:
            file, emit, group = "@marks", f"emit(sec, {call})", {"_id": "$sec", "value": {"$sum": operator}}
        else:
            file, emit, group = "@extended", f"emit({call}, 1)", {"_id": operator, "value": {"$sum": 1}}
        for stage, operand, job in [
            ("$group", group, ["run", file, "--map", emit, "--reduce", "sum"]),
            ("$project", {"_id": 0, "v": operator}, ["find", file, "--select", f"{{v: {call}}}"]),
        ]:
            pipeline = ["aggregate", file, "--pipeline", json.dumps([{stage: operand}])]
            yield f"{stage:8} {call}", [*job, "--timezone", "Europe/Paris"], pipeline
