"""Uses the build as its users do, outside the checkout: installed, fetched by CMake, and as a Debian package."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from harness import MAPFOLD, ROOT  # noqa: E402
from test_docs import BLOCK, commands_of  # noqa: E402

BUILD = Path(MAPFOLD).parent
BEST_MARKS = 'A: 90\nB: 99\nC: 90\n[{"_id":90,"value":["A","C"]},{"_id":99,"value":["B"]}]\n'
SMALL_PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(small LANGUAGES CXX)
find_package(mapfold 0.1 REQUIRED)
find_package(mapfold 0.2 REQUIRED)
add_library(main OBJECT main.cpp)
target_link_libraries(main PRIVATE mapfold::plugin)
add_executable(core)
target_link_libraries(core PRIVATE main mapfold::core)
add_executable(whole)
target_link_libraries(whole PRIVATE main mapfold::mapfold)
"""
SMALL_PROGRAM = """
#include <iostream>
#include <mapfold/mapfold.hpp>
void count(const char* file, const char* map) try {
  std::cout << mapfold::Collection::files({file}).mapReduce(map, "count").counts.output << '\\n';
} catch (const mapfold::Error& error) {
  std::cout << error.what() << '\\n';
}
int main() {
  count("samples/marks.json", "emit(sec)");
  count("marks.json.xz", "emit(sec)");
  count("samples/marks.json", "function() { emit(this.sec, 1) }");
}
"""


class Package(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        shutil.copytree(ROOT / "samples", self.folder / "samples")
        self.env = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache"), "CMAKE_GENERATOR": "Ninja"}

    def call(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.folder, env=self.env, text=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}")
        return done.stdout

    def check_embedding(self, *options: str) -> None:
        self.call("cmake", "-S", "samples/embed", "-B", "embed", *options)
        self.call("cmake", "--build", "embed", "--parallel", str(len(os.sched_getaffinity(0))))
        self.assertEqual(self.call("embed/best_marks", "samples/marks.json"), BEST_MARKS)

    def check_command(self, prefix: Path) -> None:
        """The main job, and one that loads a C++ file."""
        self.env["PATH"] = f"{prefix}/bin:{self.env['PATH']}"
        self.assertEqual(shutil.which("mapfold", path=self.env["PATH"]), f"{prefix}/bin/mapfold")
        for job in "samples/jobs/max_marks", "samples/jobs/popular_urls":
            self.assertEqual(self.call("bash", f"{job}.sh"), (ROOT / f"{job}.out").read_text())

    def check_guide(self) -> None:
        """The `console installed` blocks of the C++ pages, which need more than the command."""
        count = 0
        pages = "".join((ROOT / "docs" / name).read_text() for name in ("library.md", "embedding.md"))
        for info, block in BLOCK.findall(pages):
            if name := re.search(r"file=(\S+)", info):
                (self.folder / name[1]).write_text(block)
            elif info == "console installed":
                for command, expected in commands_of(block):
                    count += 1
                    self.assertEqual(self.call("bash", "-o", "pipefail", "-c", command), expected, command)
        self.assertGreater(count, 0)

    def check_core(self) -> None:
        """A program of an earlier version's CMake file, on each library."""
        (self.folder / "small").mkdir()
        (self.folder / "small/CMakeLists.txt").write_text(SMALL_PROJECT)
        (self.folder / "small/main.cpp").write_text(SMALL_PROGRAM)
        self.call("cmake", "-S", "small", "-B", "small/build")
        self.call("cmake", "--build", "small/build")
        self.call("bash", "-c", "xz <samples/marks.json >marks.json.xz && c++ -o small/build/listed "
                                "small/build/CMakeFiles/main.dir/main.cpp.o $(pkg-config --libs mapfold-core)")
        self.assertEqual(self.call("small/build/whole"), "3\n3\n3\n")
        for program in "small/build/core", "small/build/listed":
            self.assertRegex(self.call(program), "^3\n.*link.*mapfold::mapfold.*\n.*link.*mapfold::mapfold.*\n$")
            self.assertNotRegex(self.call("ldd", program), "mozjs|libarchive")

    def test_an_installed_prefix_that_was_moved(self) -> None:
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        for file in *prefix.rglob("*.cmake"), *prefix.rglob("*.pc"):
            self.assertNotIn(f"{ROOT}/", file.read_text(), file)
        [pc_file] = prefix.rglob("mapfold.pc")
        self.env |= {"CMAKE_PREFIX_PATH": str(prefix), "PKG_CONFIG_PATH": str(pc_file.parent)}
        self.check_command(prefix)
        self.check_embedding()
        self.check_guide()
        self.check_core()
        # The guide's host again, without the flags that export the library.
        refusal = self.call("bash", "-c", "c++ out/CMakeFiles/host.dir/host.cpp.o $(pkg-config --libs mapfold) && "
                                          "! ./a.out job.so")
        self.assertIn("link this program with mapfold::plugin_host", refusal)

    def test_fetch_content_needs_neither_the_tests_nor_cli11(self) -> None:
        # A repository of the working tree, so that changes count before they are committed.
        self.call("git", "init", "--quiet", "--initial-branch=main", "origin")
        git = ("git", "--git-dir=origin/.git", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test")
        self.call(*git, "add", "--all")
        self.call(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Test")
        # With no build type nothing is optimised, which keeps this quick. So does clang.
        self.check_embedding(f"-DMAPFOLD_GIT=file://{self.folder}/origin", "-DMAPFOLD_JAVASCRIPT=OFF",
                             "-DCMAKE_CXX_COMPILER=clang++",
                             *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "doctest", "Python3")))
        self.call("cmake", "--install", "embed", "--prefix", self.folder / "prefix")
        self.assertFalse((self.folder / "prefix").exists())

    @unittest.skipUnless(shutil.which("dpkg"), "this is not Debian")
    def test_the_debian_package(self) -> None:
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        [package] = self.folder.glob("mapfold_*.deb")
        for field, names in [("Depends", ["g++", "libsimdjson", "libicu", "libpcre2", "libisal", "libzstd", "libgmp",
                                          "libxxhash"]),
                             ("Recommends", ["nlohmann-json3-dev", "libsimdjson-dev", "libicu-dev"])]:
            for name in names:
                self.assertIn(name, self.call("dpkg-deb", "--field", package, field))
        self.call("apt-get", "install", "--simulate", "--allow-downgrades", package)

        unpacked = self.folder / "unpacked"
        self.call("dpkg-deb", "--extract", package, unpacked)
        targets = ["/" / file.relative_to(unpacked) for file in unpacked.rglob("*") if not file.is_dir()]
        known = subprocess.run(["dpkg-query", "--status", "mapfold"], capture_output=True).returncode == 0
        if os.geteuid() != 0 or known or any(map(os.path.lexists, targets)):
            print("\nThe package is only unpacked: installing takes root, and a machine with no mapfold in /usr.")
            self.check_command(unpacked / "usr")
            return
        self.addCleanup(self.call, "dpkg", "--purge", "mapfold")
        self.call("dpkg", "--install", package)
        self.check_command(Path("/usr"))
        self.check_embedding("-DCMAKE_PREFIX_PATH=/usr")


if __name__ == "__main__":
    unittest.main(verbosity=2)
