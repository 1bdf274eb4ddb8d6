"""Runs a mapfold job on Spark: splits go through `mapfold task map`, and ranges of keys through `mapfold task reduce`.

The one argument is a folder with job.json and the files for the executors. The answer goes there as `results`, or as
`error`. No line of a task is understood here, beyond its key.
"""
from __future__ import annotations

import heapq
import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from bisect import bisect_right
from contextlib import closing, suppress
from itertools import accumulate, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple
from urllib.parse import unquote, urlsplit

from pyspark import SparkFiles, StorageLevel, TaskContext
from pyspark.sql import SparkSession

SAMPLED_KEYS = 200  # from each split, to choose the ranges


class Failure(Exception):
    """Its message is in hex, so that it can be found again in the stack traces that Spark wraps around it."""

    def __init__(self, message: str) -> None:
        super().__init__(f"{message}\nmapfold-failure:{message.encode(errors='replace').hex()}")

    @staticmethod
    def explain(error: Exception) -> str:
        if found := re.findall("mapfold-failure:([0-9a-f]+)", str(error)):
            return bytes.fromhex(found[0]).decode()
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("\t")]
        return "Spark failed: " + "\n  ".join(lines[:12])


class InputFile(NamedTuple):
    uri: str
    name: str
    size: int


def command(job: dict[str, Any], phase: str) -> list[str]:
    program = SparkFiles.get(job["program"]) if job["programIsSent"] else job["program"]
    try:
        answer = subprocess.run([program, "--version"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        version = answer.stdout.decode(errors="replace").strip()
    except OSError as error:
        version = str(error)
    if version != job["version"]:
        raise Failure(f"the executors need {job['version']}, but `{job['program']} --version` gives: {version}\n"
                      f"Install that version on them, and name it with {job['programOption']}")
    files = [option + SparkFiles.get(name) for option, name in job["fileArguments"]]
    spills = [f"--temp-dir={folder}" for folder in os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[:1] if folder]
    threads = job["threads"] or TaskContext.get().cpus()
    return [program, "task", phase, *job["arguments"], *files, *spills, f"--threads={threads}"]


def pipe(arguments: list[str], lines: Iterable[bytes], variables: dict[str, str]) -> Iterator[bytes]:
    """A task reads all of its input before it writes, so one thread can serve both ends."""
    with tempfile.TemporaryFile() as messages:
        task = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages,
                                env={**os.environ, **variables})
        assert task.stdin and task.stdout
        try:
            rest = iter(lines)
            while batch := list(islice(rest, 256)):
                try:
                    task.stdin.write(b"\n".join(batch) + b"\n")
                except BrokenPipeError:
                    break
            with suppress(BrokenPipeError):
                task.stdin.close()
            yield from (line.rstrip(b"\n") for line in task.stdout)
            status = task.wait()
        finally:
            task.kill()
            task.wait()
        messages.seek(max(0, messages.seek(0, os.SEEK_END) - 65536))
        said = messages.read().decode(errors="replace").strip()
    print(said, end="\n" if said else "", file=sys.stderr)
    if status != 0:
        cause = re.split("(?m)^mapfold: ", said)
        raise Failure(cause[-1] if len(cause) > 1 else f"a task ended with status {status}: {said[-1000:]}")


def list_files(spark: Any, inputs: list[dict[str, str]]) -> Iterator[InputFile]:
    """In input order. An input with a name is one file; others may be folders or patterns."""
    for entry in inputs:
        path = spark._jvm.org.apache.hadoop.fs.Path(entry["uri"])
        system = path.getFileSystem(spark._jsc.hadoopConfiguration())
        matches = [system.getFileStatus(path)] if "name" in entry else list(system.globStatus(path) or [])
        if not matches:
            raise Failure(f"there is no file at {entry['uri']}")
        files = []
        while matches:
            status = matches.pop()
            uri = status.getPath().toString()
            if uri.endswith(".bson"):
                raise Failure(f"the BSON of {uri} cannot run on Spark: make JSON lines first, with `mapfold find`")
            if status.isDirectory():
                matches += [inner for inner in system.listStatus(status.getPath())
                            if inner.getPath().getName()[0] not in "._"]
            elif status.getLen() > 0:
                files.append(InputFile(uri, entry.get("name", uri), status.getLen()))
        yield from sorted(files)


def identity(uri: str, quoted: bool) -> tuple[str, str]:
    """Hadoop spells a path as it is, and Spark with percent signs."""
    parts = urlsplit(uri if quoted else re.sub("[%?#]", lambda found: f"%{ord(found[0]):x}", uri))
    return parts.netloc, unquote(parts.path)


def fix_split_size(spark: Any, total_bytes: int) -> int:
    """With these two settings equal, every split starts at a multiple of them, which gives it a number."""
    chosen = spark.sparkContext.getConf().get("spark.sql.files.maxPartitionBytes")
    size = min(max(total_bytes // (2 * spark.sparkContext.defaultParallelism) + 1, 4 << 20), 128 << 20)
    if chosen:
        size = spark._jvm.org.apache.spark.network.util.JavaUtils.byteStringAsBytes(chosen)
    spark.conf.set("spark.sql.files.maxPartitionBytes", size)
    spark.conf.set("spark.sql.files.openCostInBytes", size)
    return int(size)


def check_start(spark: Any, file: InputFile, is_cut_json: bool) -> None:
    """Spark reads lines of bytes, which would tear characters or documents of these files apart."""
    path = spark._jvm.org.apache.hadoop.fs.Path(file.uri)
    with closing(path.getFileSystem(spark._jsc.hadoopConfiguration()).open(path)) as stream:
        start = bytes(stream.readNBytes(4096))
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
        raise Failure(f"the UTF-16 or UTF-32 of {file.name} cannot run on Spark: convert it to UTF-8 first")
    if is_cut_json and re.match(rb"(\xef\xbb\xbf)?\s*[\[{]([^\r\n]*[\[{,])? *[\r\n]", start):
        raise Failure(f"{file.name} is not JSON lines, so Spark cannot split it: convert it with `mapfold find`")


def map_phase(spark: Any, job: dict[str, Any]) -> Any:
    """Pairs of a key and the rest of its line."""
    files = list(list_files(spark, job["inputs"]))
    if not files:
        return spark.sparkContext.parallelize([], 1)
    split_size = fix_split_size(spark, sum(file.size for file in files))
    for file in files:
        is_json = job["format"] == "json" or not (job["format"] or file.uri.lower().endswith(".txt"))
        check_start(spark, file, is_json and file.size > split_size)
    first_parts = accumulate((file.size // split_size + 1 for file in files), initial=0)
    places = {identity(file.uri, False): (file.name, part) for file, part in zip(files, first_parts)}
    if len(places) != len(files):
        raise Failure("a file is among the inputs twice, which cannot run on Spark")

    reader = spark.read.options(recursiveFileLookup=True, ignoreCorruptFiles=False, ignoreMissingFiles=False)
    text = reader.text([re.sub(r"[][{}*?\\]", r"\\\g<0>", file.uri) for file in files])
    for missed in places.keys() - {identity(uri, True) for uri in text.inputFiles()}:
        raise Failure(f"Spark passes over names that start with _ or a dot: rename {places[missed][0]}")

    def map_splits(rows: Iterable[Any]) -> Iterator[tuple[bytes, bytes]]:
        for (uri, start), split in groupby(rows, itemgetter(1, 2)):
            name, first_part = places[identity(uri, True)]
            if start % split_size != 0:
                raise Failure(f"Spark cut {name} at byte {start}, which is no multiple of {split_size}")
            arguments = command(job, "map") + [f"--part={first_part + start // split_size}"]
            variables = {"mapreduce_map_input_file": name, "mapreduce_map_input_start": str(start)}
            for line in pipe(arguments, map(itemgetter(0), split), variables):
                key, _, state = line.partition(b"\t")
                yield key, state

    # As a string, a line would have its bad bytes replaced before mapfold could report them.
    rows = text.selectExpr("cast(value as binary)", "_metadata.file_path", "_metadata.file_block_start")
    return rows.rdd.mapPartitions(map_splits)


def choose_bounds(pairs: Any) -> list[bytes]:
    """The first keys of ranges of about equal size. The keys with the least hashes are a fair sample."""
    count = pairs.getNumPartitions()
    if count == 1:
        return []
    pairs.persist(StorageLevel.DISK_ONLY)
    samples = pairs.keys().mapPartitions(
        lambda keys: heapq.nsmallest(SAMPLED_KEYS, (key for key, _ in groupby(keys)), zlib.crc32))
    keys = sorted(set(samples.collect()))
    return sorted({keys[len(keys) * part // count] for part in range(1, count) if keys} - set(keys[:2]))


def run(spark: Any, job: dict[str, Any], folder: Path) -> None:
    for name in job["files"]:
        spark.sparkContext.addFile(str(folder / name))
    if job["output"]:
        target = spark._jvm.org.apache.hadoop.fs.Path(job["output"])
        if target.getFileSystem(spark._jsc.hadoopConfiguration()).exists(target):
            raise Failure(f"the output folder {job['output']} already exists: remove it, or name a new one")

    def reduce_range(pairs: Iterable[tuple[bytes, bytes]]) -> Iterator[bytes]:
        return pipe(command(job, "reduce") + [f"--relay={job['relay']}"], map(b"\t".join, pairs), {})

    mapped = map_phase(spark, job)
    bounds = choose_bounds(mapped)
    ranges = mapped.partitionBy(len(bounds) + 1, lambda key: bisect_right(bounds, key))
    lines = ranges.mapPartitions(reduce_range).persist(StorageLevel.DISK_ONLY)
    # All ranges are reduced at once, and must succeed, before any result is written. Retries count only once this way.
    facts = lines.filter(lambda line: line.startswith(b"!")).collect()
    results = lines.filter(lambda line: not line.startswith(b"!"))
    with open(folder / "results", "wb") as answer:
        if job["output"]:
            results.saveAsTextFile(job["output"])
        else:
            answer.writelines(line + b"\n" for line in results.toLocalIterator(prefetchPartitions=True))
        answer.writelines(line + b"\n" for line in facts)


def main(folder: Path) -> int:
    try:
        with SparkSession.builder.getOrCreate() as spark:
            run(spark, json.loads((folder / "job.json").read_bytes()), folder)
    except Exception as error:
        (folder / "error").write_bytes(Failure.explain(error).encode(errors="replace"))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
