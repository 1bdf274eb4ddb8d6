"""Starts `mapfold serve`, and speaks the wire protocol where a driver would not misbehave."""
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import bson
import pymongo

from harness import ENV, MAPFOLD, CommandTest

OP_QUERY, OP_MSG = 2004, 2013


class Server:
    def __init__(self, *args, cwd, env=None, **options):
        self.errors = tempfile.TemporaryFile()
        self.process = subprocess.Popen([MAPFOLD, "serve", *map(str, args)], cwd=cwd, env=ENV | (env or {}), text=True,
                                        stdout=subprocess.PIPE, stderr=self.errors, **options)
        self.uri = self.process.stdout.readline().strip()
        self.clients = []
        assert self.uri, self.stderr()
        self.parts = urlsplit(self.uri)
        self.socket_path = None if self.parts.password else Path(unquote(self.parts.netloc))

    def stderr(self):
        self.errors.seek(0)
        return self.errors.read().decode()

    def client(self, uri=None, **options):
        self.clients.append(pymongo.MongoClient(uri or self.uri, serverSelectionTimeoutMS=5000, **options))
        return self.clients[-1]

    def database(self, **options):
        return self.client(**options).get_database()

    def wire(self):
        self.clients.append(Wire(str(self.socket_path or "") or ("127.0.0.1", self.parts.port)))
        return self.clients[-1]

    def status(self, name):
        """A number from the kernel's account of the process."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def close(self):
        for client in self.clients:
            client.close()
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(30) == -signal.SIGTERM, self.stderr()
        self.process.stdout.close()
        self.errors.close()


class Wire:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self.socket.connect(address)
        self.socket.settimeout(30)
        self.input = self.socket.makefile("rb")

    def send(self, body, flags=0, opcode=OP_MSG, length=None):
        self.socket.sendall(struct.pack("<5I", length or 20 + len(body), 7, 0, opcode, flags) + body)

    def post(self, command, flags=0, db="db"):
        self.send(b"\0" + bson.encode(command | {"$db": db}), flags)

    def receive(self):
        """None if the server has closed the connection."""
        if not (header := self.input.read(16)):
            return None
        length, _, response_to, opcode = struct.unpack("<4I", header)
        assert response_to == 7
        return bson.decode(self.input.read(length - 16)[5 if opcode == OP_MSG else 20:])

    def command(self, command, db="db"):
        self.post(command, db=db)
        return self.receive()

    def close(self):
        self.input.close()
        self.socket.close()


class ServerTest(CommandTest):
    def serve(self, *args, **options):
        """Serves the folder `db`, unless the arguments name another."""
        if not {"--db", "--root"} & set(args):
            (self.folder / "db").mkdir(exist_ok=True)
            args = ("--db", "db", *args)
        server = Server(*args, cwd=self.folder, **{"env": {"TMPDIR": str(self.folder)}} | options)
        self.addCleanup(server.close)
        return server

    def fails(self, code, call, *args, says="", **options):
        with self.assertRaises(pymongo.errors.OperationFailure) as caught:
            call(*args, **options)
        self.assertIn(says, str(caught.exception))
        if code is not None:
            self.assertEqual(caught.exception.code, code, caught.exception)

    def soon(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
