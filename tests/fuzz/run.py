"""usage: run.py BUILD [SECONDS] [TARGET...]: runs the libFuzzer targets of a build, one after another."""
import base64
import json
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write_dictionary(path: Path) -> None:
    """Operators and wrappers are too long for a fuzzer to guess."""
    sources = "".join(source.read_text() for source in (HERE.parents[1] / "src").glob("[qv]*/*.cpp"))
    path.write_text("".join(f'"{word}"\n' for word in sorted(set(re.findall(r'"(\$\w+)"', sources)))))


def run(build: Path, target: str, seconds: int) -> bool:
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(json.loads((HERE / "seeds" / f"{target}.json").read_text())):
        content = seed.encode() if isinstance(seed, str) else base64.b64decode(seed["$binary"]["base64"])
        (corpus / f"seed-{number}").write_bytes(content)
    write_dictionary(corpus.with_suffix(".dict"))
    done = subprocess.run([build / "tests" / f"{target}_fuzz", corpus, f"-max_total_time={seconds}", "-max_len=600",
                           "-timeout=25", f"-dict={corpus}.dict", f"-artifact_prefix={build}/{target}-"],
                          stderr=subprocess.PIPE, text=True, errors="replace")
    lines = done.stderr.splitlines()
    print(f"{target}:", "\n".join(lines[-60:] if done.returncode else lines[-1:]), flush=True)
    return done.returncode == 0


def main() -> int:
    seconds = int(sys.argv[2]) if len(sys.argv) > 2 else 600
    targets = sys.argv[3:] or sorted(path.stem for path in (HERE / "seeds").iterdir())
    return 0 if all([run(Path(sys.argv[1]), target, seconds) for target in targets]) else 1


if __name__ == "__main__":
    sys.exit(main())
