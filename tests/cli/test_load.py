"""--load: compiling, caching and loading C++ functors."""
import os
import shutil
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import ENV, MAPFOLD, CommandTest

JOB = """#include <mapfold/plugin.hpp>
#include "sub dir/bonus#$.hpp"
using namespace mapfold;

MAPFOLD_PLUGIN(registry) {
  registry.addMap({"marks", "Marks with a bonus"}, [](const Document& doc, Emitter& emit) {
    emit(doc["sec"], doc["marks"].asInt() + BONUS + emit.scope()["more"].exists());
    emit.count("seen");
  });
}
"""
HEADER = "sub dir/bonus#$.hpp"
RUN = ("run", "in.jsonl", "--map", "marks", "--reduce", "max")
# The start of a file that compiles in no time.
TINY = "#include <mapfold/version.hpp>\n"


class Load(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", [{"sec": "A", "marks": 1}, {"sec": "A", "marks": 5}])
        self.write("job.cpp", JOB)
        self.write(HEADER, "#ifndef BONUS\n#define BONUS 10\n#endif\n")
        self.write_compiler("counting", "compiled")
        self.cache = self.folder / "cache" / "mapfold" / "plugins"
        self.env = {"XDG_CACHE_HOME": str(self.folder / "cache"), "CXX": "./counting", "CXXFLAGS": "-O0"}

    def write_compiler(self, name, file):
        """It adds a line to the file each time that it builds."""
        self.write(name, f'#!/bin/sh\ncase "$*" in *-shared*) echo >>{file};; esac\nexec c++ "$@"\n').chmod(0o755)

    def best(self, file="job.cpp", **env):
        [(_, value)] = self.pairs(*RUN, "--load", file, env=self.env | env)
        return value

    def compilations(self):
        return len((self.folder / "compiled").read_text())

    def test_the_cache_follows_headers_and_flags(self):
        self.assertEqual((self.best(), self.best(), self.compilations()), (15, 15, 1))
        header = self.folder / HEADER
        before, text = header.stat(), header.read_text()
        header.write_text(text.replace("10", "20"))
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual((self.best(), self.compilations()), (25, 2))
        header.write_text(text)
        self.assertEqual((self.best(), self.compilations()), (15, 2))
        self.assertEqual((self.best(CXXFLAGS="-O0 -DBONUS=30"), self.compilations()), (35, 3))
        self.write("job.cpp", JOB.replace("+ BONUS", "- BONUS"))
        self.assertEqual((self.best(), self.compilations()), (-5, 4))
        header.unlink()
        self.refuses(*RUN, "--load", "job.cpp", env=self.env, says=["job.cpp:2", "bonus#$.hpp"])

    def test_one_build_serves_every_command_and_a_copied_binary(self):
        copy = shutil.copy(MAPFOLD, self.folder)
        done = subprocess.run([copy, *RUN, "--load", "job.cpp"], cwd=self.folder, env=ENV | self.env, text=True,
                              capture_output=True)
        self.assertEqual((done.stdout, done.stderr), ('{"_id":"A","value":15}\n', "seen: 2\n"))
        self.assertEqual(stat.S_IMODE(self.cache.stat().st_mode), 0o700)

        load = ("--load", "job.cpp")
        self.assertIn("Marks with a bonus", self.output("functors", *load, env=self.env))
        self.assertEqual(self.pairs(*RUN, *load, "--scope", "{more: 1}", env=self.env), [("A", 16)])
        command = '{mapReduce: "in", map: {$functor: "marks"}, reduce: {$functor: "min"}, out: {inline: 1}}'
        self.assertEqual(self.results("command", "-", *load, stdin=command, env=self.env)[0]["results"][0]["value"], 11)
        script = 'print(db.in.mapReduce({$functor: "marks"}, {$functor: "sum"}, {out: {inline: 1}}).results[0].value)'
        self.assertEqual(self.output("script", "-", "--db", ".", *load, stdin=script, env=self.env), "26\n")
        self.refuses("run", *RUN[2:], *load, stdin='{"marks":1}\n{"marks":"x"}\n', env=self.env,
                     says="stdin:2: map marks: ")
        self.refuses(*RUN, *load, *load, env=self.env, status=2, says="job.cpp: there is a map functor named marks")

        [built] = self.cache.glob("*.so")
        self.write("job.so", built.read_bytes())
        self.assertEqual(self.best("job.so", CXX="none"), 15)
        self.assertEqual(self.compilations(), 1)

        self.cache.chmod(0o777)
        self.refuses(*RUN, *load, env=self.env, says="other users can write to")

    def test_a_compilation_prunes_what_has_long_been_unused(self):
        def age(path, hours):
            os.utime(path, (time.time() - hours * 3600,) * 2)
            return path

        self.best()
        used = [age(path, 9999) for path in self.cache.iterdir()]
        self.best()
        stale = [age(self.write(self.cache / name, ""), 31 * 24) for name in [f"{0:016}.inputs", f"{0:016}-{0:016}.so"]]
        stale += [age(self.write(self.cache / name / "a", "").parent, 31 * 24)
                  for name in ["include-0.0.1-abc", ".mapfold-abcdef"]]
        foreign = age(self.write(self.cache / "mine.so", ""), 9999)
        many = [age(self.write(self.cache / f"{1:016}-{i:016}.so", ""), 2 + i) for i in range(70)]
        self.assertEqual((self.best(CXXFLAGS="-O0 -DBONUS=30"), self.compilations()), (35, 2))
        self.assertEqual([path for path in used + stale + [foreign] + many if path.exists()],
                         used + [foreign] + many[:62])

    def test_runs_at_the_same_time_share_a_new_cache(self):
        with ThreadPoolExecutor(3) as pool:
            self.assertEqual(list(pool.map(self.best, ["job.cpp"] * 3)), [15] * 3)
        self.assertEqual(sorted(path.suffix for path in self.cache.iterdir() if "include" not in path.name),
                         [".inputs", ".so"])

    def test_another_version_is_refused_before_its_code_runs(self):
        self.write("old.cpp", 'extern const char stamp[] = "\\177mapfold plug-in for 0.0.1";\n'
                              "[[gnu::constructor]] void start() { __builtin_trap(); }\n")
        subprocess.run(["c++", "-shared", "-fPIC", "old.cpp", "-o", "old.so"], cwd=self.folder, check=True)
        self.refuses(*RUN, "--load", "old.so", status=2,
                     says=["built for mapfold 0.0.1, but this is", "build it again"])

    def test_another_layout_of_the_standard_library_is_refused(self):
        self.refuses(*RUN, "--load", "job.cpp", env=self.env | {"CXXFLAGS": "-O0 -D_GLIBCXX_DEBUG"}, status=2,
                     says=["debug mode", "$CXXFLAGS"])

    def test_the_compiler_speaks_for_itself(self):
        self.write("-bad.cpp", TINY + "int f() { return nothing; }\n")
        self.refuses(*RUN, "--load=-bad.cpp", env=self.env, says=["-bad.cpp:2:18: error:", "return nothing;"])
        self.write("forgets.cpp", TINY + "int f(int a) { if (a) return 1; }\n")
        self.refuses(*RUN, "--load", "forgets.cpp", env=self.env, says="return-type")
        self.write("warns.cpp", TINY + "#warning look here\n")
        self.refuses(*RUN, "--load", "warns.cpp", env=self.env, status=2,
                     says=["look here", "MAPFOLD_PLUGIN(registry)"])
        self.assertEqual(list(self.cache.glob("work-*")), [])

    def test_a_file_that_changes_while_it_compiles_is_not_kept(self):
        self.write("tiny.cpp", TINY)
        self.write_compiler("editing", "tiny.cpp")
        self.refuses(*RUN, "--load", "tiny.cpp", env=self.env | {"CXX": "./editing"}, says="changed while")
        self.assertEqual(list(self.cache.glob("*.so")), [])

    def test_a_signal_ends_the_compiler(self):
        self.write("slow", "#!/bin/sh\necho $$ >compiler\nkill -TERM $PPID\nexec sleep 100\n").chmod(0o755)
        self.assertEqual(self.call(*RUN, "--load", "job.cpp", env=self.env | {"CXX": "./slow"}).returncode, -15)
        self.assertRaises(ProcessLookupError, os.kill, int((self.folder / "compiler").read_text()), 0)
        self.assertEqual(list(self.cache.glob("work-*")), [])

    def test_wrong_calls(self):
        self.write("job.js", "function () {}")
        self.refuses(*RUN, "--load", "job.js", status=2, says="--map @job.js")
        self.refuses(*RUN, "--load", "absent.cpp", status=2, says="absent.cpp: No such file")
        self.refuses(*RUN, "--load", ".", status=2, says="not a file")
        self.refuses(*RUN, "--load", "job.cpp", env=self.env | {"CXX": "no-such-compiler"}, says="install g++")
        self.refuses(*RUN, "--load", "job.cpp", env={"XDG_CACHE_HOME": "", "HOME": ""}, says="set HOME")
