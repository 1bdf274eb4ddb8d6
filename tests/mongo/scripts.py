"""Runs each script of scripts/ in the legacy shell on a mongod of its own, and checks or records what it prints.

tests/cli/test_script.py holds mapfold to those records.
"""

import argparse
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run_in_shell(programs: Path, script: Path) -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "mongod.log")
        server = subprocess.Popen([programs / "mongod", "--dbpath", scratch, "--logpath", log, "--bind_ip", "127.0.0.1",
                                   "--port", port, "--nounixsocket", "--nojournal", "--wiredTigerCacheSizeGB", "0.25"])
        try:
            # Only its log shows that the port is this server's, and was not taken in the meantime.
            deadline = time.monotonic() + 120
            while not (log.exists() and b"waiting for connections" in log.read_bytes()):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit("mongod did not start\n" + (log.read_text()[-2000:] if log.exists() else ""))
                time.sleep(0.1)
            # Only the prompt takes these lines, and it would echo every value.
            text = re.sub(r"^use (\w+)$", r'db = db.getSiblingDB("\1");', script.read_text(), flags=re.M)
            copy = Path(scratch, script.name)
            copy.write_text(re.sub(r"^show (\w+)$", r'shellHelper("show", "\1");', text, flags=re.M))
            shell = [str(programs / "mongo"), "--quiet", "--norc", "--host", "127.0.0.1", "--port", port, str(copy)]
            done = subprocess.run(shell, capture_output=True, text=True, timeout=120)
        finally:
            server.kill()
            server.wait()
    if done.returncode != 0:
        sys.exit(f"{script.name} failed:\n{done.stdout}")
    return done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder with mongo and mongod of MongoDB 4.2")
    parser.add_argument("--record", action="store_true", help="write the .out files")
    options = parser.parse_args()
    different = 0
    for script in sorted(Path(__file__).with_name("scripts").glob("*.js")):
        printed = run_in_shell(options.programs, script)
        if options.record:
            script.with_suffix(".out").write_text(printed)
        elif printed != script.with_suffix(".out").read_text():
            different += 1
            print(f"{script.name} now prints:\n{printed}")
    print(f"{different} scripts differ from their records")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
