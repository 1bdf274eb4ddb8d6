"""The rows of the benchmark: a job, and the same question for each peer. `@NAME` is the generated file of that name."""
from dataclasses import dataclass
from pathlib import Path

SIZES = {
    "marks": 8_000_000,
    "events": 1_000_000,
    "issues": 200_000,
    "logs": 2_000_000,
    "table": 8_500_000,
    "orders": 1_000_000,
    "customers": 1_000_000,
    "wide": 200_000,
    "deep": 800_000,
    "shuffled": 1_500_000,
    "escapes": 1_200_000,
    "floats": 1_500_000,
    "extended": 2_000_000,
    "array": 5_000_000,
    "hot": 8_000_000,
    "distinct": 5_000_000,
    "lengthy": 2_000_000,
    "sorted": 8_000_000,
}


@dataclass(frozen=True)
class Workload:
    job: list[str]
    duckdb: str
    # Each is timed, and the fastest counts.
    clickhouse: tuple[str, ...] = ()
    jq: str = ""
    format: str = "json"
    # For a C++ map: the built-in one that gives the same.
    built_in: str = ""


def run(file: str, map_: str, reduce: str, *options: str) -> list[str]:
    return ["run", "@" + file, "--map", map_, "--reduce", reduce, *options]


def lines(file: str, columns: str, layout: str = "newline_delimited") -> str:
    return f"read_json('@{file}', columns={{{columns}}}, format='{layout}')"


def typed(file: str, columns: str) -> str:
    return f"file('@{file}', JSONEachRow, '{columns}')"


def raw(file: str) -> str:
    return f"file('@{file}', LineAsString)"


MARKS = lines("marks", "id:'BIGINT', student:'VARCHAR', sec:'VARCHAR', marks:'BIGINT'")
EVENTS = lines(
    "events", "did:'VARCHAR', time_us:'BIGINT', kind:'VARCHAR', commit:'STRUCT(operation VARCHAR, collection VARCHAR)'"
)
LOGS = lines("logs", "ts:'TIMESTAMPTZ', message:'VARCHAR', log:'VARCHAR'")
ORDERS = lines("orders", "customer:'BIGINT', items:'STRUCT(sku VARCHAR, qty BIGINT)[]'")
CUSTOMERS = lines("customers", "_id:'BIGINT', city:'VARCHAR'")
BY_SECTION = f"SELECT sec _id, max(marks) AS value FROM {MARKS} GROUP BY 1"
BY_STUDENT = f"SELECT student _id, sum(marks)::BIGINT AS value FROM {MARKS} GROUP BY 1 ORDER BY "
BY_KIND = f"SELECT commit.collection _id, count(*) AS value FROM {EVENTS} GROUP BY 1"
POSTS = '{"kind":"commit","commit.operation":"create","commit.collection":"app.feed.post"}'
FRESH = "coalesce(time_us - lag(time_us) > 1800000000, true)"
LAMBDA = str(Path(__file__).with_name("lambda.cpp"))
UNWIND = '[{"$unwind": "$items"}, {"$group": {"_id": "$items.sku", "value": {"$sum": "$items.qty"}}}]'
TOP_TEN = '[{$group: {_id: "$student", value: {$sum: "$marks"}}}, {$sort: {value: -1, _id: 1}}, {$limit: 10}]'
ORDER_KEYS = "_id:'BIGINT', customer:'BIGINT'"
LOOKUP = (
    '[{"$lookup": {"from": "customers", "localField": "customer", "foreignField": "_id", "as": "who"}}, '
    '{"$unwind": "$who"}, {"$group": {"_id": "$who.city", "value": {"$sum": 1}}}]'
)

CH_MARKS = typed("marks", "id Int64, student String, sec String, marks Int64")
CH_EVENTS = typed(
    "events", "did String, time_us Int64, kind String, commit Tuple(operation String, collection Nullable(String))"
)
CH_BY_SECTION = (
    f"SELECT sec _id, max(marks) value FROM {CH_MARKS} GROUP BY 1",
    f"SELECT JSONExtractString(line, 'sec') _id, max(JSONExtractInt(line, 'marks')) value "
    f"FROM {raw('marks')} GROUP BY 1",
)
CH_BY_KIND = (
    f"SELECT commit.collection _id, count() value FROM {CH_EVENTS} GROUP BY 1",
    f"SELECT nullIf(JSONExtractString(line, 'commit', 'collection'), '') _id, count() value "
    f"FROM {raw('events')} GROUP BY 1",
)
CH_BY_STUDENT = f"SELECT student _id, sum(marks) value FROM {CH_MARKS} GROUP BY 1 ORDER BY "


def shape(name: str, layout: str = "newline_delimited") -> Workload:
    table = lines(name, "k:'VARCHAR', v:'BIGINT'", layout)
    return Workload(
        run(name, "emit(k, v)", "sum"),
        f"SELECT k _id, sum(v)::BIGINT AS value FROM {table} GROUP BY 1 ORDER BY 1",
        (f"SELECT k _id, sum(v) value FROM {typed(name, 'k String, v Int64')} GROUP BY 1 ORDER BY 1",),
    )


def own_map(name: str, built_in: str, reduce: str, duckdb: str) -> Workload:
    return Workload(run("marks", name, reduce, "--load", LAMBDA), duckdb, built_in=built_in)


def by_kind(file: str, pattern: str = "") -> Workload:
    return Workload(
        run(file, "emit(commit.collection)", "count"),
        BY_KIND.replace("@events", f"@{file}{pattern}"),
        tuple(query.replace("@events", f"@{file}{pattern}") for query in CH_BY_KIND),
    )


def log_count(key: str, duckdb: str, clickhouse: str, *options: str) -> Workload:
    table = typed("logs", "ts String, message String, log String")
    return Workload(
        run("logs", f"emit({key})", "count", *options),
        f"SELECT {duckdb} _id, count(*) AS value FROM {LOGS} GROUP BY 1 ORDER BY 1",
        (f"SELECT {clickhouse} _id, count() value FROM {table} GROUP BY 1 ORDER BY 1",),
    )


def text_range(query: str) -> Workload:
    """ISO times compared as text, which the strict check of order must not slow."""
    condition = "ts >= '2024-02-01' AND ts < '2024-03-01'"
    table = lines("logs", "ts:'VARCHAR'")
    return Workload(
        run("logs", "emit(null)", "count", "--query", query),
        f"SELECT NULL _id, count(*) AS value FROM {table} WHERE {condition}",
        (f"SELECT NULL _id, count() value FROM {typed('logs', 'ts String')} WHERE {condition}",),
    )


WORKLOADS = {
    "max": Workload(
        run("marks", "emit(sec, marks)", "max"),
        BY_SECTION,
        CH_BY_SECTION,
        jq="reduce inputs as $d ({}; .[$d.sec] |= ([., $d.marks] | max)) | to_entries[] | {_id: .key, value}",
    ),
    "declared": own_map("declared", "emit(sec, marks)", "max", BY_SECTION),
    "undeclared": own_map("undeclared", "emit(sec, marks)", "max", BY_SECTION),
    "declared-objects": own_map(
        "objects",
        "emit(sec, {a: marks, b: id})",
        "{a: sum, b: max}",
        f"SELECT sec _id, {{a: sum(marks)::BIGINT, b: max(id)}} AS value FROM {MARKS} GROUP BY 1",
    ),
    "declared-arrays": own_map(
        "arrays",
        "emit([sec, marks], id)",
        "max",
        f"SELECT json_array(sec, marks) _id, max(id) AS value FROM {MARKS} GROUP BY sec, marks",
    ),
    "several": Workload(
        run("marks", "emit(sec)", "{n: count, a: avg(marks), b: min(marks), c: max(marks), d: stddev(marks)}"),
        "SELECT sec _id, {n: count(*), a: avg(marks), b: min(marks), c: max(marks), d: stddev_pop(marks)} AS value "
        f"FROM {MARKS} GROUP BY 1",
        (
            "SELECT sec _id, (count(), avg(marks), min(marks), max(marks), stddevPop(marks))"
            f"::Tuple(n UInt64, a Float64, b Int64, c Int64, d Float64) value FROM {CH_MARKS} GROUP BY 1",
        ),
    ),
    "nested": by_kind("events"),
    "query": Workload(
        run("events", "emit(did, time_us)", "min", "--query", POSTS),
        f"SELECT did _id, min(time_us) AS value FROM {EVENTS} WHERE kind='commit' AND "
        "commit.operation='create' AND commit.collection='app.feed.post' GROUP BY 1 ORDER BY 1",
        (
            f"SELECT did _id, min(time_us) value FROM {CH_EVENTS} WHERE kind='commit' AND "
            "commit.operation='create' AND commit.collection='app.feed.post' GROUP BY 1 ORDER BY 1",
        ),
    ),
    "many-keys": Workload(run("marks", "emit(student, marks)", "sum"), BY_STUDENT + "1", (CH_BY_STUDENT + "1",)),
    "top": Workload(
        run("marks", "emit(student, marks)", "sum", "--top", "10"),
        BY_STUDENT + "2 DESC, 1 LIMIT 10",
        (CH_BY_STUDENT + "2 DESC, 1 LIMIT 10",),
    ),
    "pipeline-top": Workload(
        ["aggregate", "@marks", "--pipeline", TOP_TEN],
        BY_STUDENT + "2 DESC, 1 LIMIT 10",
        (CH_BY_STUDENT + "2 DESC, 1 LIMIT 10",),
    ),
    "latest": Workload(
        run("marks", "emit(student, this)", "last"),
        "SELECT student _id, arg_max({id: id, student: student, sec: sec, marks: marks}, id) AS value "
        f"FROM {MARKS} GROUP BY 1 ORDER BY 1",
        (
            "SELECT student _id, argMax((id, student, sec, marks), id)"
            f"::Tuple(id Int64, student String, sec String, marks Int64) value FROM {CH_MARKS} GROUP BY 1 ORDER BY 1",
        ),
    ),
    "join": Workload(
        ["join", "@orders", "@customers", "--on", "customer=_id", "--select", "{_id: left._id, right.city}"],
        f"SELECT o._id, city FROM {lines('orders', ORDER_KEYS)} o JOIN {CUSTOMERS} c ON customer = c._id "
        "ORDER BY customer, o._id",
        (
            f"SELECT o._id AS _id, city FROM {typed('orders', '_id Int64, customer Int64')} o "
            f"JOIN {typed('customers', '_id Int64, city String')} c ON customer = c._id ORDER BY customer, o._id",
        ),
    ),
    "to-csv": Workload(["find", "@marks", "--format", "csv"], f"SELECT * FROM {MARKS}", format="csv"),
    "csv-output": Workload(
        run("marks", "emit(student, marks)", "sum", "--format", "csv"), BY_STUDENT + "1", format="csv"
    ),
    "sort": Workload(
        ["find", "@marks", "--sort", "{student: 1, id: 1}"],
        f"SELECT * FROM {MARKS} ORDER BY student, id",
        (f"SELECT * FROM {CH_MARKS} ORDER BY student, id",),
    ),
    "percentile": Workload(
        run("marks", "emit(sec, id)", "percentile(95)"),
        f"SELECT sec _id, quantile_cont(id, 0.95) AS value FROM {MARKS} GROUP BY 1",
        (f"SELECT sec _id, quantileExactInclusive(0.95)(id) value FROM {CH_MARKS} GROUP BY 1",),
    ),
    "distinct": Workload(
        run("marks", "emit(sec, student)", "count_distinct"),
        f"SELECT sec _id, count(DISTINCT student) AS value FROM {MARKS} GROUP BY 1",
        (f"SELECT sec _id, uniqExact(student) value FROM {CH_MARKS} GROUP BY 1",),
    ),
    "words": Workload(
        run("issues", "words(body)", "sum"),
        "SELECT w _id, count(*) AS value FROM (SELECT unnest(string_split(translate(lower(body), "
        "',.()\"' || chr(10), '      '), ' ')) w FROM "
        + lines("issues", "body:'VARCHAR'", "array")
        + ") WHERE w <> '' GROUP BY 1 ORDER BY 1",
        (
            f"SELECT arrayJoin(tokens(lower(body))) _id, count() value "
            f"FROM {typed('issues', 'body String')} GROUP BY 1 ORDER BY 1",
        ),
    ),
    "local-days": log_count(
        "date(ts)",
        "(ts AT TIME ZONE 'America/New_York')::DATE",
        "toDate(parseDateTime(ts, '%Y-%m-%dT%H:%i:%SZ', 'UTC'), 'America/New_York')",
        "--timezone",
        "America/New_York",
    ),
    "regex": log_count(
        r"extract(message, /from (\S+)/)",
        r"regexp_extract(message, 'from (\S+)', 1)",
        r"extract(message, 'from (\\S+)')",
    ),
    "json-text": log_count(
        "json(log).status", "json_extract(log, '$.status')::BIGINT", "JSONExtractInt(log, 'status')"
    ),
    "iso-range": text_range('ts >= "2024-02-01" && ts < "2024-03-01"'),
    "iso-filter": text_range('{ts: {$gte: "2024-02-01", $lt: "2024-03-01"}}'),
    "unwind": Workload(
        ["aggregate", "@orders", "--pipeline", UNWIND],
        f"SELECT i.sku _id, sum(i.qty)::BIGINT AS value FROM (SELECT unnest(items) i FROM {ORDERS}) GROUP BY 1",
        (
            "SELECT i.sku _id, sum(i.qty) value FROM "
            + typed("orders", "items Array(Tuple(sku String, qty Int64))")
            + " ARRAY JOIN items AS i GROUP BY 1",
        ),
    ),
    "lookup": Workload(
        ["aggregate", "@orders", "--db", "@.", "--pipeline", LOOKUP],
        f"SELECT city _id, count(*) AS value FROM {ORDERS} JOIN {CUSTOMERS} c ON customer = c._id GROUP BY city",
        (
            f"SELECT city AS _id, value FROM (SELECT city, count() value FROM {typed('orders', 'customer Int64')} o "
            f"JOIN {typed('customers', '_id Int64, city String')} c ON customer = c._id GROUP BY city)",
        ),
    ),
    "join-group": Workload(
        ["join", "@orders", "@customers", "--on", "customer=_id", "--then", "--map", "emit(right.city)"]
        + ["--reduce", "count"],
        f"SELECT city _id, count(*) AS value FROM {ORDERS} JOIN {CUSTOMERS} c ON customer = c._id GROUP BY city",
    ),
    "top-of-each": Workload(
        ["find", "@marks", "--per", "sec", "--sort", "desc(marks), id", "--limit", "3"],
        f"SELECT * FROM {MARKS} QUALIFY row_number() OVER (PARTITION BY sec ORDER BY marks DESC, id) <= 3 "
        "ORDER BY sec, marks DESC, id",
    ),
    "running-total": Workload(
        ["find", "@marks", "--sort", "id", "--select", "{_id: id, value: running(sum(marks))}"],
        f"SELECT id _id, (sum(marks) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING))::BIGINT AS value FROM {MARKS} "
        "ORDER BY id",
    ),
    "sessions": Workload(
        ["find", "@events", "--per", "did", "--sort", "time_us", "--select", f"{{did, fresh: {FRESH}}}"]
        + ["--then", "--map", "emit(did)", "--reduce", "count(fresh)"],
        "SELECT did _id, count(*) FILTER (fresh) AS value FROM (SELECT did, "
        + FRESH.replace("lag(time_us)", "lag(time_us) OVER (PARTITION BY did ORDER BY time_us)")
        + f" fresh FROM {EVENTS}) GROUP BY 1 ORDER BY 1",
    ),
    "csv": Workload(
        run("table", "emit(sec, marks)", "max"),
        "SELECT sec _id, max(marks) AS value FROM read_csv('@table', auto_detect=false, header=true, columns="
        "{id:'BIGINT', student:'VARCHAR', sec:'VARCHAR', marks:'BIGINT', note:'VARCHAR'}) GROUP BY 1",
        ("SELECT sec _id, max(marks) value FROM file('@table', CSVWithNames, 'sec String, marks Int64') GROUP BY 1",),
    ),
    "gzip": by_kind("events.gz"),
    "gzip-folder": by_kind("events.parts", "/*.gz"),
    "javascript": Workload(
        run(
            "marks",
            "function() { emit(this.sec, this.marks); }",
            "function(key, values) { return values.reduce((a, b) => Math.max(a, b)); }",
        ),
        BY_SECTION,
    ),
    "javascript-objects": Workload(
        run(
            "events",
            "function() { emit(this.did, {n: 1, t: this.time_us % 1000}); }",
            "function(key, values) { var r = {n: 0, t: 0}; "
            "values.forEach(v => { r.n += v.n; r.t += v.t; }); return r; }",
        ),
        f"SELECT did _id, {{n: count(*), t: sum(time_us % 1000)::BIGINT}} AS value FROM {EVENTS} GROUP BY 1 ORDER BY 1",
    ),
    "hot-key": shape("hot"),
    "new-keys": shape("distinct"),
    "long-keys": shape("lengthy"),
    "sorted-keys": shape("sorted"),
    "array": shape("array", "array"),
    **{name: shape(name) for name in ["wide", "deep", "shuffled", "escapes", "floats", "extended"]},
}
