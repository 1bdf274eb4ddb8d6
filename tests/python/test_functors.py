"""Python's functions and C++ plug-ins in a job, and how a job shares the process."""
import io
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

import mapfold
from support import MARKS, failure, python, totals


def by_section(document: Any) -> Iterator[tuple[str, int]]:
    yield document["sec"], document["marks"]


def test_functions_mix_with_text() -> None:
    best = {"A": 90, "B": 99, "C": 90}
    assert totals(mapfold.run(MARKS, map=by_section, reduce="max")) == best
    assert totals(mapfold.run(MARKS, map=by_section, reduce="(k, v) => Math.max(...v)")) == best
    assert totals(mapfold.run(MARKS, map="emit(sec, marks)", reduce=lambda _, values: max(values))) == best
    assert totals(mapfold.run(MARKS, map="emit(sec)", reduce=lambda _, values: len(values))) == {"A": 4, "B": 3, "C": 3}
    both = mapfold.run(
        MARKS, map=lambda each: [((each["sec"], 1), each["marks"])] if each["sec"] == "A" else None,
        reduce={"top": lambda _, values: max(values), "key": lambda key, _: key, "n": "count"},
        finalize=lambda key, value: list(value.values()))
    assert list(both) == [{"_id": ["A", 1], "value": [90, ["A", 1], 4]}]


def test_functions_run_in_order_on_the_calling_thread() -> None:
    Path("a.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(60_000)) + "late text\n")
    seen, threads = [], set()

    def remember(document: Any) -> Iterator[tuple[int, int]]:
        seen.append(document["n"])
        threads.add(threading.get_ident())
        yield len(seen) % 1000, 1

    def add(key: int, values: list[int]) -> int:
        threads.add(threading.get_ident())
        return sum(values)

    results = mapfold.run("a.csv", map=remember, reduce=add, finalize=lambda key, total: add(key, [total]), threads=4,
                          combine=True, order={"value": -1}, memory="2M")
    assert seen == [*map(str, range(60_000)), "late text"]
    assert threads == {threading.get_ident()}
    assert list(results)[:2] == [{"_id": 1, "value": 61}, {"_id": 0, "value": 60}]


def test_a_list_past_the_memory_limit_is_refused() -> None:
    Path("a.jsonl").write_text('{"n": 1000}\n' * 200_000)

    def total(memory: str) -> list[Any]:
        return list(mapfold.run("a.jsonl", map="emit(0, n)", reduce=lambda _, values: sum(values), memory=memory))

    error = failure(lambda: total("4M"))
    assert error.place == "key 0" and 'give memory="16M"' in error.cause
    assert total("16M") == [{"_id": 0, "value": 200_000_000}]


def test_a_remedy_gives_a_switch_its_value() -> None:
    assert "lenient=True" in str(failure(lambda: mapfold.find([{"a": 1}], query={"b": 1})))


def test_an_exception_keeps_its_traceback_and_gains_a_place() -> None:
    Path("a.jsonl").write_text('{"n": 1}\n\n{"n": 0}\n{"n": 0}\n')

    def invert(document: Any) -> Iterator[tuple[int, float]]:
        yield 1, 1 / document["n"]

    error = failure(lambda: mapfold.run("a.jsonl", map=invert, reduce="sum"))
    assert str(error) == "a.jsonl:3: map python_invert: ZeroDivisionError: division by zero"
    assert error.place == "a.jsonl:3" and isinstance(error.__cause__, ZeroDivisionError)
    assert 'yield 1, 1 / document["n"]' in "".join(traceback.format_exception(error))

    error = failure(lambda: mapfold.run("a.jsonl", map="emit(n, n)", reduce=lambda key, _: {0: 1}[key]))
    assert error.place == "key 1" and isinstance(error.__cause__, KeyError)
    with pytest.raises(SystemExit):
        mapfold.run("a.jsonl", map=lambda _: sys.exit(3), reduce="sum")


@pytest.mark.parametrize("given", [("ab", "cd"), ((1, 2), (3, 4)), {(1, 2): 3}, 5, "ab", [(1, 2, 3)], [[1, 2]]])
def test_what_may_not_be_pairs_is_refused(given: Any) -> None:
    error = failure(lambda: mapfold.run(MARKS, map=lambda _: given, reduce="count"))
    assert error.place == f"{MARKS}:2" and "write `yield key, value`" in error.cause


def test_jobs_nest_and_run_side_by_side() -> None:
    def inner(key: str, values: list[int]) -> Any:
        return totals(mapfold.run([{"sec": key, "marks": n} for n in values], map=by_section, reduce="max"))[key]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: totals(mapfold.run(MARKS, map=by_section, reduce=inner)), range(16)))
    assert answers == [{"A": 90, "B": 99, "C": 90}] * 16


def test_no_reference_is_leaked() -> None:
    value = ["kept"]
    before = sys.getrefcount(value), sys.getrefcount(by_section)
    seen: list[Any] = []
    mapfold.run(MARKS, map=by_section, reduce=lambda _, values: value, finalize=lambda _, each: seen.append(each))
    mapfold.run([{"v": value}] * 10, map=lambda each: seen.append(each), reduce="count")
    assert (sys.getrefcount(value), sys.getrefcount(by_section)) == before
    assert {sys.getrefcount(seen[index]) for index in range(len(seen))} == {2}


def test_load_adds_cpp_functors() -> None:
    Path("job.cpp").write_text("""#include <mapfold/plugin.hpp>
        MAPFOLD_PLUGIN(registry) {
          registry.addMap("grade", [](const mapfold::Document& doc, mapfold::Emitter& emit) {
            emit.count("seen");
            emit(doc["marks"].asInt() >= 90);
          });
        }""")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.getcwd())
        patch.setenv("CXXFLAGS", "-O0")
        results = mapfold.run(MARKS, load=[Path("job.cpp")], map="grade", reduce="count")
    assert (totals(results), results.counters) == ({False: 6, True: 4}, {"seen": 10})


@pytest.mark.parametrize("functor", ["emit(sec, marks)", by_section])
def test_a_job_releases_the_gil_and_stops_on_ctrl_c(functor: Any) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts its background jobs with it ignored
    os.mkfifo("pipe")
    ended = threading.Event()

    def feed() -> None:
        with open("pipe", "w") as pipe:
            pipe.write('{"sec": "A", "marks": 1}\n' * 20_000)
            pipe.flush()
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)
            ended.wait(20)

    feeder = threading.Thread(target=feed)
    feeder.start()
    with pytest.raises(KeyboardInterrupt):
        mapfold.run("pipe", map=functor, reduce="sum", out="sums")
    assert feeder.is_alive()
    ended.set()
    feeder.join()
    assert sorted(os.listdir()) == ["pipe", "samples"]


@pytest.mark.parametrize("functor", ["'function () { for (;;); }'", "lambda _: time.sleep(100)"])
def test_ctrl_c_ends_a_functor_that_does_not(functor: str) -> None:
    assert python(f"""if 1:
        import mapfold, signal, time
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try: mapfold.run({MARKS!r}, map={functor}, reduce="count")
        except KeyboardInterrupt: print(len(mapfold.find({MARKS!r})))""") == "10\n"


def test_a_long_job_shows_its_progress_on_a_terminal(monkeypatch: pytest.MonkeyPatch) -> None:
    class Terminal(io.StringIO):
        def isatty(self) -> bool:
            return True

    def dawdle(_: Any) -> None:
        while " read" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)

    screen, deadline = Terminal(), time.monotonic() + 20
    monkeypatch.setattr(sys, "stderr", screen)
    mapfold.find(MARKS)
    assert screen.getvalue() == ""
    mapfold.run(MARKS, map=dawdle, reduce="count")
    _, shown, *_, erased, _ = screen.getvalue().split("\r")
    assert " B read" in shown and erased == " " * len(shown)
