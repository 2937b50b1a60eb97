"""Runs the program on real file systems and clocks."""

import glob
import hashlib
import json
import os
import pathlib
import random
import subprocess
import sys
import tempfile
import time
import unittest

PROGRAM = os.environ["TABLECAST"]
SKIPPED = 77
MEBIBYTE = 1 << 20


def main_with_mounts():
    """Runs the tests in a mount namespace, so that their mounts end with them."""
    if "TABLECAST_HAS_MOUNTS" in os.environ:
        unittest.main()
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if subprocess.run([*unshare, "true"]).returncode != 0:
        print("skipped: this machine allows no mount namespace")
        sys.exit(SKIPPED)
    os.execvpe("unshare", [*unshare, sys.executable, "-B", *sys.argv],
               {**os.environ, "TABLECAST_HAS_MOUNTS": "1"})


def with_wall_clock(**settings):
    """An environment in which libfaketime changes the wall clock, and only that."""
    library, = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    # AddressSanitizer's allocator must not read the clock: libfaketime allocates as it starts.
    sanitizer = "verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1"
    return {**os.environ, "LD_PRELOAD": library, "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0", "ASAN_OPTIONS": sanitizer, **settings}


def contents_of(directory):
    return {path: (hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_mtime_ns)
            if path.is_file() else path.stat().st_mtime_ns for path in directory.rglob("*")}


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = pathlib.Path(scratch.name).resolve()
        self.store = self.root / "db"

    def attempt(self, *arguments, store=None, env=None):
        return subprocess.run([PROGRAM, "--store", store or self.store, *arguments],
                              capture_output=True, text=True, env=env, timeout=120)

    def tc(self, *arguments, **how):
        ended = self.attempt(*arguments, **how)
        self.assertEqual(ended.returncode, 0, ended.stderr)
        return ended.stdout.strip()

    def refuses(self, words, *arguments, **how):
        ended = self.attempt(*arguments, **how)
        self.assertEqual(ended.returncode, 1, ended.stderr)
        self.assertIn(words, ended.stderr)

    def put(self, table, row, **how):
        self.tc("put", table, json.dumps({"PartitionKey": "p", "RowKey": row}), **how)

    def count(self, table, **how):
        return int(self.tc("query", table, "--count", **how))

    def serve(self, *arguments, store=None, env=None):
        """Returns the server and its address."""
        log = self.enterContext(tempfile.TemporaryFile("w+"))
        server = subprocess.Popen(
            [PROGRAM, "--store", store or self.store, "serve", "--listen", "127.0.0.1:0",
             "--log-level", "error", "--allow-dir", self.root, *arguments],
            stdout=subprocess.PIPE, stderr=log, text=True, env=env)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        address = server.stdout.readline().strip()
        if not address.startswith("tcp://"):
            server.wait()
            log.seek(0)
            self.fail(log.read())
        return server, address

    def mount(self, name, *how):
        place = self.root / name
        place.mkdir()
        subprocess.run(["mount", *how, place], check=True)
        self.addCleanup(subprocess.run, ["umount", "--lazy", place], check=True)
        return place

    def rows_file(self, mebibytes, partition="p"):
        """A file to import, of 10 KB entities that compression hardly shrinks."""
        dice = random.Random(mebibytes)
        path = self.root / f"{partition}-{mebibytes}.jsonl"
        path.write_text("".join(
            json.dumps({"PartitionKey": partition, "RowKey": f"{row:05}", "n": row,
                        "text": "x" + dice.randbytes(5000).hex()}) + "\n"
            for row in range(mebibytes * 100)))
        return path

    def eventually(self, condition):
        give_up = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), give_up)
            time.sleep(0.05)
