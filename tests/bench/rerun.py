"""The rows `cache` and `follow`: what it costs to run a job with few keys again."""
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from workloads import BY_KIND, WORKLOADS

if TYPE_CHECKING:
    from bench import Bench, Command

JOB = WORKLOADS["nested"].job
# After so long, the cache believes a file by its change time.
SETTLING = 2.1


def time_ratio(bench: "Bench", cached: "Command", other: "Command", prepare: Callable[[], object], runs: int) -> float:
    """The cached run's time as a multiple of the other's."""
    ratios = []
    for _ in range(runs + 1):
        prepare()
        ratios.append(bench.seconds("cached", cached) / bench.seconds("other", other))
    return statistics.median(ratios[1:])


def report(row: str, figure: float, what: str, target: float, is_met: bool, differs: str) -> None:
    print(f"{row:18} {figure:5.2f}x {what}; the target is {target}{'' if is_met else ', which it MISSES'}{differs}",
          flush=True)


def cache_rows(bench: "Bench", sample: Path) -> None:
    runs, folder, cache = bench.options.runs, bench.file("events.hundred"), bench.scratch / "cache"
    flags = "--cache", str(cache), "--quiet"
    cached = bench.job(JOB, folder, *flags)
    time.sleep(SETTLING)
    ratio = time_ratio(bench, cached, bench.job(JOB, folder), lambda: shutil.rmtree(cache, ignore_errors=True), runs)
    report("cache-first", ratio, "the time of a plain run", 1.15, ratio <= 1.15, bench.compare("cached", "other"))
    ratio = time_ratio(bench, cached, bench.job(WORKLOADS["max"].job, sample), lambda: None, 50)
    report("cache-unchanged", ratio, "the time of the sample job", 3, ratio < 3, "")

    # Under a new name, the last file is a new one.
    query = bench.with_files(BY_KIND.replace("@events", f"{folder}/*.gz"))
    duckdb: Command = [bench.options.duckdb, "-c", f"COPY ({query}) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)"]
    speed = 1 / time_ratio(
        bench, cached, duckdb, lambda: max(folder.iterdir()).rename(folder / f"z{time.time_ns()}.json.gz"), runs
    )
    report("cache-new-file", speed, "DuckDB on the whole folder", 50, speed >= 50, bench.compare("cached", "other"))

    log = Path(shutil.copyfile(bench.file("events"), bench.scratch / "log.json"))
    with log.open("rb") as start:
        more = start.read(log.stat().st_size // 100) + start.readline()

    def grow() -> None:
        with log.open("ab") as end:
            end.write(more)

    speed = 1 / time_ratio(bench, bench.job(JOB, log, *flags), bench.job(JOB, log), grow, runs)
    log.unlink()
    report("cache-grown", speed, "the speed of a whole run", 2.5, speed >= 2.5, bench.compare("cached", "other"))


def follow_rows(bench: "Bench") -> None:
    log = bench.scratch / "log.json"
    with bench.file("events").open("rb") as events:
        more = events.read(100_000) + events.readline()
    log.write_bytes(more)
    with subprocess.Popen(bench.job(JOB, log, "--follow", "--every", "1ms"), stdout=subprocess.PIPE) as job:
        assert job.stdout is not None
        peaks = []
        for updates in (100, 1900):
            for _ in range(updates):
                job.stdout.readline()
                with log.open("ab") as end:
                    end.write(more)
            peaks.append(int(Path(f"/proc/{job.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024)
        job.terminate()
    log.write_bytes(more)
    with subprocess.Popen(bench.job(JOB, log, "--follow"), stdout=subprocess.PIPE) as job:
        assert job.stdout is not None
        job.stdout.readline()

        def ticks() -> int:
            return sum(map(int, Path(f"/proc/{job.pid}/stat").read_text().split()[13:15]))

        before = ticks()
        time.sleep(5)
        idle = (ticks() - before) / os.sysconf("SC_CLK_TCK")
        job.terminate()
    log.unlink()
    print(f"follow             {peaks[0]:.1f} MiB after 100 updates and {peaks[1]:.1f} after 2,000; "
          f"{idle:.2f} s of CPU in 5 idle seconds", flush=True)
