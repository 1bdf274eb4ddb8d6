"""Runs every `console` block of the README and the docs, and compares what it prints. `...` matches any text.

A block whose info string has `file=NAME` is written to that file. The blocks of one page share a folder.
"""
import re
import shutil

from harness import ROOT, CommandTest

BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.M | re.S)


def commands_of(block):
    """Yields each command, with its continued lines and here-document, and its expected output."""
    lines = block.splitlines(keepends=True)
    while lines:
        command = lines.pop(0).removeprefix("$ ")
        while command.endswith(("\\\n", "|\n")):
            command += lines.pop(0)
        if marker := re.search(r"<<\s*'?(\w+)'?", command):
            while not command.endswith(f"\n{marker[1]}\n"):
                command += lines.pop(0)
        expected = ""
        while lines and not lines[0].startswith("$ "):
            expected += lines.pop(0)
        yield command, expected


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Docs(CommandTest):
    def check(self, command, expected):
        # The README's first command builds the program, which is what brought this test here.
        done = self.shell(command.replace("./dev run ", "mapfold run "))
        pattern = ".*".join(map(re.escape, expected.split("...")))
        if not re.fullmatch(pattern, done.stdout, re.S):
            self.assertEqual(done.stdout, expected, command)
        if "mapfold: " not in expected:
            self.assertEqual(done.returncode, 0, command)

    def test_examples(self):
        count = 0
        for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
            shutil.rmtree(self.folder)
            self.folder.mkdir()
            for info, block in BLOCK.findall(page.read_text()):
                if name := re.search(r"file=(\S+)", info):
                    self.write(name[1], block)
                elif info == "console":
                    for command, expected in commands_of(block):
                        count += 1
                        with self.subTest(page=page.name, command=command):
                            self.check(command, expected)
        self.assertGreater(count, 0)

    def test_links_lead_somewhere(self):
        for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"), *(ROOT / "samples").rglob("*.md")]:
            prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))
