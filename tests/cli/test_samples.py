"""The regression test: each NAME.sh under samples/ must print the NAME.out beside it."""
import shutil

from harness import ROOT, CommandTest


class Samples(CommandTest):
    def test_every_job_prints_its_expected_output(self):
        jobs = sorted((ROOT / "samples").rglob("*.sh"))
        self.assertTrue(jobs)
        for job in jobs:
            with self.subTest(job.name):
                shutil.rmtree(self.folder)
                self.folder.mkdir()
                done = self.shell("set -e\n" + job.read_text())
                self.assertEqual(done.stdout, job.with_suffix(".out").read_text())
                self.assertEqual(done.returncode, 0)
