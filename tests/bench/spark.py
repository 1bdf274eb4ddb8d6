#!/usr/bin/env python3
"""Races `--engine spark` against Spark SQL's own JSON group-by on the same executors, and compares the answers.

Run it with a Python that has PySpark. Both times are those of a whole spark-submit, with Java's start.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

# The schema is given, so that Spark SQL needs no pass to infer it, and parses only the one field.
PEER = """
import json, sys
from pyspark.sql import SparkSession
path = sys.argv[2].split(".")
schema = "string"
for name in reversed(path):
    schema = f"struct<{name}:{schema}>"
schema = schema.removeprefix("struct<").removesuffix(">").replace(":", " ", 1)
with SparkSession.builder.getOrCreate() as spark:
    for key, count in spark.read.schema(schema).json(sys.argv[1]).groupBy(sys.argv[2]).count().collect():
        print(json.dumps({"_id": key, "value": count}))
"""


def timed(command: list[str], env: dict[str, str]) -> tuple[float, dict[object, int]]:
    start = time.perf_counter()
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return time.perf_counter() - start, {row["_id"]: row["value"] for row in map(json.loads, done.stdout.splitlines())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSON lines")
    parser.add_argument("key", help="the path of a text field")
    parser.add_argument("--mapfold", default=str(Path(__file__).resolve().parents[2] / "build" / "mapfold"))
    parser.add_argument("--master", default="local-cluster[2,1,1024]")
    options = parser.parse_args()
    package = find_spec("pyspark")
    if package is None or package.origin is None:
        sys.exit("this needs PySpark")
    home = Path(package.origin).parent
    env = os.environ | {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1",
                        "PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}
    file = str(options.file.resolve())
    ours, answer = timed([options.mapfold, "run", file, "--map", f"emit({options.key})", "--reduce", "count",
                          "--engine=spark", "--master", options.master, "--spark-conf", "spark.ui.enabled=false"], env)
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "peer.py"
        script.write_text(PEER)
        theirs, wanted = timed([str(home / "bin" / "spark-submit"), "--master", options.master, "--conf",
                                "spark.ui.enabled=false", str(script), file, options.key], env)
    if answer != wanted:
        sys.exit("the answers differ")
    print(f"{options.file.stat().st_size // 10**6} MB: mapfold {ours:.1f} s, Spark SQL {theirs:.1f} s, "
          f"{theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
