"""Runs the built command in a scratch folder."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAPFOLD = os.environ.get("MAPFOLD", str(ROOT / "build" / "mapfold"))
# A sanitizer's report must not pass for a refusal.
ENV = os.environ | {f"{tool}SAN_OPTIONS": "exitcode=99:halt_on_error=1" for tool in ("A", "UB", "T")}
ENV["XDG_CACHE_HOME"] = str(Path(MAPFOLD).parent / "test-cache")


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, content):
        """Content is bytes, text, or a list of documents for JSON lines."""
        if isinstance(content, list):
            content = "".join(json.dumps(document) + "\n" for document in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def call(self, *args, stdin="", env=None, **options):
        done = subprocess.run([MAPFOLD, *map(str, args)], input=stdin.encode() if isinstance(stdin, str) else stdin,
                              cwd=self.folder, env=ENV | (env or {}), capture_output=True, timeout=120, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def output(self, *args, **options):
        done = self.call(*args, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def results(self, *args, **options):
        return json_lines(self.output(*args, **options))

    def pairs(self, *args, **options):
        return [(result["_id"], result["value"]) for result in self.results(*args, **options)]

    def refuses(self, *args, says, status=1, **options):
        done = self.call(*args, **options)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        for text in [says] if isinstance(says, str) else says:
            self.assertIn(text, done.stderr)
        return done

    def shell(self, script):
        """Runs bash with `mapfold` on the path and a copy of samples/ at hand. Standard error joins the output."""
        if not (self.folder / "samples").exists():
            shutil.copytree(ROOT / "samples", self.folder / "samples")
        env = ENV | {"PATH": f"{Path(MAPFOLD).parent}:{ENV['PATH']}"}
        return subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=self.folder, env=env, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
