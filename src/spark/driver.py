"""Runs a mapfold job on Spark: splits go through `mapfold task map`, and ranges of keys through `mapfold task reduce`.

The one argument is a folder with job.json and the files for the executors. The answer goes there as `results`, or as
`error`. No line of a task is understood here, beyond its key.
"""
from __future__ import annotations

import glob
import heapq
import json
import mmap
import os
import re
import subprocess
import sys
import tempfile
import zlib
from bisect import bisect_right
from contextlib import closing, suppress
from functools import partial
from itertools import accumulate, chain, groupby, islice
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import IO, Any, Callable, Generator, Iterable, Iterator, NamedTuple
from urllib.parse import unquote, urlsplit

from pyspark import SparkContext, SparkFiles, StorageLevel, TaskContext
from pyspark.accumulators import AddingAccumulatorParam
from pyspark.sql import SparkSession

SAMPLED_KEYS = 200  # from each split, to choose the ranges
SHOWN_LINES = 20  # of what the map tasks print, such as the note of a title above a header
SPLIT_TO_RANGE = 64  # a range is worth a task of its own if it has this fraction of a split's bytes
PACKED = (".gz", ".zst", ".xz", ".bz2", ".lz4", ".deflate", ".snappy")
# How a compressed file starts, and the ending by which Hadoop would choose the right codec. Its .lz4 is another format.
SIGNATURES = {rb"\x1f\x8b\x08": ".gz", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": ".bz2",
              rb"\x28\xb5\x2f\xfd|\xfd7zXZ\0|\x04\x22\x4d\x18|[\x50-\x5f]\x2a\x4d\x18": None}
# Hadoop's own formats have no signature, but these first bytes tell them from text.
HADOOP_FORMATS = {".deflate": b"\x78", ".lz4": b"\0", ".snappy": b"\0"}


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

    @property
    def path(self) -> str:
        """Empty unless it is a file of the machine's own."""
        return local_path(self.uri)

    def format(self, chosen: str) -> str:
        stem, ending = os.path.splitext(self.uri.lower())
        ending = os.path.splitext(stem)[1] if ending in PACKED else ending
        return chosen or {".txt": "text", ".csv": "csv", ".tsv": "csv", ".bson": "bson"}.get(ending, "json")


class Source(NamedTuple):
    """A file with its first bytes, which say how it has to be read."""
    file: InputFile
    start: bytes

    @property
    def ending(self) -> str:
        return os.path.splitext(self.file.uri)[1]

    @property
    def codec(self) -> str | None:
        """The ending that Hadoop needs for it: empty if it is not compressed, and None if no ending will do."""
        for signature, ending in SIGNATURES.items():
            if re.match(signature, self.start):
                return ending
        ending = self.ending.lower()
        return ending if ending in HADOOP_FORMATS and self.start.startswith(HADOOP_FORMATS[ending]) else ""

    @property
    def has_lines_for_spark(self) -> bool:
        """Hadoop goes by the name alone."""
        return self.codec == (self.ending if self.ending.lower() in PACKED else "")

    @property
    def is_own(self) -> bool:
        """Whether tasks read it themselves. Spark is needed for Hadoop's formats, and can split bzip2."""
        suits_spark = self.has_lines_for_spark and self.codec not in ("", ".gz") and ":" not in self.file.path
        return bool(self.file.path) and not suits_spark


# Each with the number of its first split. Those numbers rise in input order.
Parts = list[tuple[Source, int]]


class Split(NamedTuple):
    """The lines that start in these bytes."""
    file: InputFile
    part: int
    start: int
    end: int


def local_path(uri: str) -> str:
    found = re.match("file:(?://(?:localhost)?)?(/.*)", uri, re.DOTALL)
    return found[1] if found else ""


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


def feed_lines(lines: Iterable[bytes], task: IO[bytes]) -> None:
    rest = iter(lines)
    while batch := list(islice(rest, 256)):
        task.write(b"\n".join(batch) + b"\n")


def pipe(arguments: list[str], feed: Callable[[IO[bytes]], None],
         variables: dict[str, str]) -> Generator[bytes, None, str]:
    """A task reads all of its input before it writes, so one thread can serve both ends."""
    with tempfile.TemporaryFile() as messages:
        task = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages,
                                env={**os.environ, **variables})
        assert task.stdin and task.stdout
        try:
            with suppress(BrokenPipeError):
                feed(task.stdin)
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
    return said


def walk(path: str) -> Iterator[InputFile]:
    if os.path.isdir(path):
        for name in os.listdir(path):
            yield from walk(os.path.join(path, name)) if name[0] not in "._" else []
    else:
        yield InputFile(f"file:{path}", f"file:{path}", os.path.getsize(path))


def walk_with_hadoop(context: Any, pattern: str) -> Iterator[InputFile]:
    path = context._jvm.org.apache.hadoop.fs.Path(pattern)
    system = path.getFileSystem(context._jsc.hadoopConfiguration())
    matches = list(system.globStatus(path) or [])
    if not matches:
        raise Failure(f"there is no file at {pattern}")
    while matches:
        status = matches.pop()
        if status.isDirectory():
            matches += [each for each in system.listStatus(status.getPath()) if each.getPath().getName()[0] not in "._"]
        else:
            yield InputFile(status.getPath().toString(), status.getPath().toString(), status.getLen())


def list_files(context: Any, inputs: list[dict[str, str]]) -> Iterator[InputFile]:
    """In input order. An input with a name is one file here; others may be folders or patterns.

    Hadoop is asked only where it must be, since it fails at a colon in a name.
    """
    for entry in inputs:
        path = local_path(entry["uri"])
        if "name" in entry:
            yield InputFile(entry["uri"], entry["name"], os.path.getsize(path))
            continue
        # Braces, escapes and [^...] are Hadoop's own syntax.
        matches = [path] if os.path.exists(path) else [] if re.search(r"[{\\^]", path) else glob.glob(path)
        files = chain.from_iterable(map(walk, matches)) if matches else walk_with_hadoop(context, entry["uri"])
        yield from sorted(files)


def identity(uri: str, quoted: bool) -> tuple[str, str]:
    """Hadoop spells a path as it is, and Spark with percent signs."""
    parts = urlsplit(uri if quoted else re.sub("[%?#]", lambda found: f"%{ord(found[0]):x}", uri))
    return parts.netloc, unquote(parts.path)


def choose_split_size(context: Any, total_bytes: int, are_local: bool) -> int:
    if chosen := context.getConf().get("spark.sql.files.maxPartitionBytes"):
        return int(context._jvm.org.apache.spark.network.util.JavaUtils.byteStringAsBytes(chosen))
    # A task reads 128 MiB of its own in less time than Spark takes to start it.
    largest = (512 if are_local else 128) << 20
    return int(min(max(total_bytes // (2 * context.defaultParallelism) + 1, 4 << 20), largest))


def read_start(context: Any, file: InputFile) -> bytes:
    if file.path:
        with open(file.path, "rb") as local:
            return local.read(4096)
    path = context._jvm.org.apache.hadoop.fs.Path(file.uri)
    with closing(path.getFileSystem(context._jsc.hadoopConfiguration()).open(path)) as stream:
        return bytes(stream.readNBytes(4096))


def check_start(source: Source, is_json: bool) -> None:
    """A cut at a line end would tear characters or documents of these files apart."""
    file, start = source
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
        raise Failure(f"the UTF-16 or UTF-32 of {file.name} cannot run on Spark: convert it to UTF-8 first")
    if is_json and re.match(rb"(\xef\xbb\xbf)?\s*[\[{]([^\r\n]*[\[{,])? *[\r\n]", start):
        raise Failure(f"{file.name} is not JSON lines, so Spark cannot split it: convert it with `mapfold find`")


def map_task(job: dict[str, Any], split: Split, feed: Callable[[IO[bytes]], None]) -> Iterator[tuple[bytes, bytes]]:
    arguments = command(job, job.get("phase", "map"))
    arguments += [f"--part={split.part}", f"--input-format={split.file.format(job['format'])}"]
    variables = {"mapreduce_map_input_file": split.file.name, "mapreduce_map_input_start": str(split.start)}

    def lines() -> Iterator[bytes]:
        said = yield from pipe(arguments, feed, variables)
        if said:
            job["said"].add(((split.part, tuple(said.splitlines()[:SHOWN_LINES + 1])),))

    for line in lines():
        key, _, state = line.partition(b"\t")
        yield key, state


def first_line_from(source: IO[bytes], offset: int, size: int) -> int:
    if not 0 < offset < size:
        return min(offset, size)
    with mmap.mmap(source.fileno(), size, access=mmap.ACCESS_READ) as content:
        found = re.compile(rb"\r\n?|\n").search(content, offset - 1)
        return found.end() if found else size


def map_own_split(job: dict[str, Any], split: Split) -> Iterator[tuple[bytes, bytes]]:
    """The system moves the bytes to the task, and neither Java nor Python sees them."""
    file = split.file
    try:
        source = open(file.path, "rb")
    except OSError as error:
        raise Failure(f"an executor cannot open {file.path}: {error.strerror}. All must see the file at that path")
    with source:
        shrank = Failure(f"{file.name} is shorter on an executor than it was here: run the job again, or on a copy")
        if os.fstat(source.fileno()).st_size < file.size:
            raise shrank
        start, end = (first_line_from(source, offset, file.size) for offset in (split.start, split.end))

        def feed(task: IO[bytes]) -> None:
            at = start
            while at < end:
                if not (sent := os.sendfile(task.fileno(), source.fileno(), at, end - at)):
                    raise shrank
                at += sent

        yield from map_task(job, split._replace(start=start), feed)


def map_own_splits(context: Any, job: dict[str, Any], sources: Parts, split_size: int) -> Any:
    splits: list[Split] = []
    for source, first_part in sources:
        file = source.file
        is_whole = source.codec != "" or file.format(job["format"]) == "csv" or file.size <= split_size
        if not is_whole:
            check_start(source, file.format(job["format"]) == "json")
        step = file.size if is_whole else split_size
        splits += [Split(file, first_part + start // step, start, start + step) for start in range(0, file.size, step)]
    return context.parallelize(splits, len(splits)).flatMap(partial(map_own_split, job))


def load(context: Any, sources: Parts, form: str) -> tuple[Any, dict[tuple[str, str], tuple[InputFile, int]]]:
    """Spark's table of the files, and for the `identity` of each, the file and its first part."""
    places = {identity(source.file.uri, False): (source.file, part) for source, part in sources}
    if len(places) != len(sources):
        raise Failure("a file is among the inputs twice, which cannot run on Spark")
    options = {"recursiveFileLookup": True, "ignoreCorruptFiles": False, "ignoreMissingFiles": False}
    patterns = [re.sub(r"[][{}*?\\]", r"\\\g<0>", source.file.uri) for source, _ in sources]
    table = SparkSession(context).read.load(patterns, form, **options)
    for missed in places.keys() - {identity(uri, True) for uri in table.inputFiles()}:
        raise Failure(f"Spark passes over names that start with _ or a dot: rename {places[missed][0].name}")
    return table, places


def map_spark_splits(context: Any, job: dict[str, Any], sources: Parts, split_size: int) -> Any:
    for source, _ in sources:
        file = source.file
        if file.format(job["format"]) == "csv":
            raise Failure(f"Spark's reader would cut the CSV of {file.name}: make JSON lines with `mapfold find`")
        check_start(source, file.format(job["format"]) == "json" and file.size > split_size)
    # With these two settings equal, every split starts at a multiple of them, which gives it a number.
    for setting in ("maxPartitionBytes", "openCostInBytes"):
        SparkSession(context).conf.set(f"spark.sql.files.{setting}", split_size)
    text, places = load(context, sources, "text")

    def map_splits(rows: Iterable[Any]) -> Iterator[tuple[bytes, bytes]]:
        for (uri, start), lines in groupby(rows, itemgetter(1, 2)):
            file, first_part = places[identity(uri, True)]
            if start % split_size != 0:
                raise Failure(f"Spark cut {file.name} at byte {start}, which is no multiple of {split_size}")
            split = Split(file, first_part + start // split_size, start, start + split_size)
            yield from map_task(job, split, partial(feed_lines, map(itemgetter(0), lines)))

    # As a string, a line would have its bad bytes replaced before mapfold could report them.
    rows = text.selectExpr("cast(value as binary)", "_metadata.file_path", "_metadata.file_block_start")
    return rows.rdd.mapPartitions(map_splits)


def map_fetched_files(context: Any, job: dict[str, Any], sources: Parts, _split_size: int) -> Any:
    """Spark fetches the bytes of each, and the task decodes them."""
    table, places = load(context, sources, "binaryFile")

    def map_file(row: Any) -> Iterator[tuple[bytes, bytes]]:
        file, part = places[identity(row[1], True)]
        return map_task(job, Split(file, part, 0, file.size), methodcaller("write", row[0]))

    return table.selectExpr("content", "_metadata.file_path").rdd.flatMap(map_file)


def map_sources(context: Any, job: dict[str, Any], sources: list[Source], split_size: int) -> Any:
    routes: dict[Callable[..., Any], Parts] = {}
    first_parts = accumulate((source.file.size // split_size + 1 for source in sources), initial=0)
    for source, first_part in zip(sources, first_parts):
        elsewhere = map_spark_splits if source.has_lines_for_spark else map_fetched_files
        routes.setdefault(map_own_splits if source.is_own else elsewhere, []).append((source, first_part))
    return context.union([route(context, job, some, split_size) for route, some in routes.items()])


def map_phase(context: Any, job: dict[str, Any], folder: Path) -> tuple[Any, int]:
    """Pairs of a key and the rest of its line, and the size of a split."""
    sources = []
    for file in list_files(context, job["inputs"]):
        if file.format(job["format"]) == "bson":
            raise Failure(f"the BSON of {file.name} cannot run on Spark: make JSON lines first, with `mapfold find`")
        if file.size == 0 and file.uri.lower().endswith(PACKED):
            raise Failure(f"{file.name}: the file has no bytes, so it is cut short: copy or download it again")
        sources += [Source(file, read_start(context, file))] if file.size else []
    if not sources:
        return context.parallelize([], 1), 1
    sizes = [source.file.size for source in sources]
    split_size = choose_split_size(context, sum(sizes), all(source.is_own for source in sources))
    tables = [source for source in sources if source.file.format(job["format"]) == "csv"]
    if len(tables) > 1:
        # A column has one type in all files, so each map task is told what the cells of the others show.
        lines = map_sources(context, {**job, "phase": "columns"}, tables, split_size).keys().collect()
        (folder / "evidence").write_bytes(b"".join(line + b"\n" for line in lines))
        context.addFile(str(folder / "evidence"))
        job = {**job, "fileArguments": [*job["fileArguments"], ["--evidence=", "evidence"]]}
    return map_sources(context, job, sources, split_size), split_size


def sample_split(pairs: Iterable[tuple[bytes, bytes]]) -> list[tuple[int, list[bytes]]]:
    """The size of the pairs, and the keys with the least hashes, which are a fair sample."""
    size = 0

    def keys() -> Iterator[bytes]:
        nonlocal size
        for key, state in pairs:
            size += len(key) + len(state)
            yield key

    sample = heapq.nsmallest(SAMPLED_KEYS, (key for key, _ in groupby(keys())), zlib.crc32)
    return [(size, sample)]


def choose_bounds(pairs: Any, least_bytes: int) -> list[bytes]:
    """The first keys of ranges of about equal size."""
    if pairs.getNumPartitions() == 1:
        return []
    pairs.persist(StorageLevel.DISK_ONLY)
    samples = pairs.mapPartitions(sample_split).collect()
    count = min(len(samples), sum(size for size, _ in samples) // least_bytes + 1)
    keys = sorted({key for _, sample in samples for key in sample})
    return sorted({keys[len(keys) * part // count] for part in range(1, count) if keys} - set(keys[:2]))


def run(context: Any, job: dict[str, Any], folder: Path) -> None:
    for name in job["files"]:
        context.addFile(str(folder / name))
    if job["output"]:
        target = context._jvm.org.apache.hadoop.fs.Path(job["output"])
        if target.getFileSystem(context._jsc.hadoopConfiguration()).exists(target):
            raise Failure(f"the output folder {job['output']} already exists: remove it, or name a new one")

    def reduce_range(pairs: Iterable[tuple[bytes, bytes]]) -> Iterator[bytes]:
        feed = partial(feed_lines, map(b"\t".join, pairs))
        return pipe(command(job, "reduce") + [f"--relay={job['relay']}"], feed, {})

    said = context.accumulator((), AddingAccumulatorParam(()))
    mapped, split_size = map_phase(context, {**job, "said": said}, folder)
    bounds = choose_bounds(mapped, split_size // SPLIT_TO_RANGE + 1)
    # One range needs no shuffle: its task fetches the pairs that the sampling has stored.
    ranges = mapped.partitionBy(len(bounds) + 1, partial(bisect_right, bounds)) if bounds else mapped.coalesce(1)
    lines = ranges.mapPartitions(reduce_range).persist(StorageLevel.DISK_ONLY)
    # All ranges are reduced at once, and must succeed, before any result is written. Retries count only once this way.
    facts = lines.filter(lambda line: line.startswith(b"!")).collect()
    notes = [line for _, of_task in sorted(set(said.value)) for line in of_task]
    notes[SHOWN_LINES:] = ["(the executors' logs have more)"] if notes[SHOWN_LINES:] else []
    (folder / "notes").write_bytes("\n".join(notes).encode())
    results = lines.filter(lambda line: not line.startswith(b"!"))
    with open(folder / "results", "wb") as answer:
        if job["output"]:
            results.saveAsTextFile(job["output"])
        else:
            answer.writelines(line + b"\n" for line in results.toLocalIterator(prefetchPartitions=True))
        answer.writelines(line + b"\n" for line in facts)


def main(folder: Path) -> int:
    try:
        with SparkContext() as context:
            run(context, json.loads((folder / "job.json").read_bytes()), folder)
    except Exception as error:
        (folder / "error").write_bytes(Failure.explain(error).encode(errors="replace"))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
