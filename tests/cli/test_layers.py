"""The sources keep to the layers that docs/architecture.md lists."""
import re
import unittest

from harness import ROOT

SOURCES = sorted((ROOT / "src").rglob("*.[ch]pp"))


def layer(source):
    return source.relative_to(ROOT / "src").parts[0]


class Layers(unittest.TestCase):
    def test_includes_point_to_earlier_rows(self):
        table = (ROOT / "docs/architecture.md").read_text().split("| folder | job |")[1].split("\n\n")[0]
        rows = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]
        rank = {folder: number for number, row in enumerate(rows) for folder in row}
        self.assertEqual(set(rank), {layer(source) for source in SOURCES})
        for source in SOURCES:
            own = layer(source)
            for folder in set(re.findall(r'#include "(\w+)/', source.read_text())) - {own, "mapfold"}:
                self.assertLess(rank[folder], rank[own], f"{own}/{source.name} includes from {folder}")

    def test_no_two_modules_include_each_other(self):
        includes = {
            (str(source.relative_to(ROOT / "src").with_suffix("")), other)
            for source in SOURCES
            for other in re.findall(r'#include "([\w/]+)\.hpp"', source.read_text())
        }
        self.assertIn(("engine/plan/optimizer", "engine/plan/plan"), includes)
        self.assertEqual({(one, other) for one, other in includes if one < other and (other, one) in includes}, set())

    def test_no_two_types_share_a_name(self):
        """The linker would take the members of one for the other's, in silence."""
        places = {}
        for source in SOURCES + sorted((ROOT / "include").rglob("*.hpp")):
            text = re.sub(r"(?ms)^namespace \{$.*?^\}  // namespace$", "", source.read_text())
            scope = []
            for line in text.splitlines():
                if opened := re.fullmatch(r"namespace ([\w:]+) \{", line):
                    scope.append(opened[1])
                elif line.startswith("}  // namespace"):
                    scope.pop()
                elif defined := re.match(r"(?:class|struct|enum class) (\w+)(?: final)?(?: : [^{]*)? \{", line):
                    places.setdefault("::".join([*scope, defined[1]]), []).append(source.name)
        self.assertEqual(places["mapfold::Plan"], ["plan.hpp"])
        self.assertEqual({name: files for name, files in places.items() if len(files) > 1}, {})

    def test_public_headers_include_only_each_other(self):
        for header in (ROOT / "include/mapfold").rglob("*.hpp"):
            self.assertEqual(re.findall(r'#include "(?!mapfold/).*', header.read_text()), [], header.name)

    def test_only_the_command_line_writes_its_flags_into_messages(self):
        flags = {
            flag
            for source in SOURCES
            if layer(source) == "cli"
            for flag in re.findall(r'"(--[a-z-]+)"', source.read_text())
        }
        self.assertIn("--skip-bad", flags)
        for source in SOURCES:
            if layer(source) in ("cli", "server"):
                continue
            # What starts tasks on a cluster writes their command lines.
            before = "[ (]" if layer(source) in ("spark", "streaming", "python") else "(?:^|[ (])"
            for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r"(?m)^\s*//.*", "", source.read_text())):
                self.assertFalse(flags & set(re.findall(before + "(--[a-z-]+)", text)), f"{source.name}: {text}")
