"""Connections and the process's limit of open files."""

import contextlib
import os
import pathlib
import re
import resource
import select
import socket
import time

from harness.case import Case, entity
from harness.client import Reply
from harness.server import wait_until


class Descriptors(Case):
    def serve_within(self, soft, hard):
        self.serve("--listen", "127.0.0.1:0", wrapper=["prlimit", f"--nofile={soft}:{hard}"])
        self.pid = self.server.process.pid
        self.listener_port = int(self.server.process.stdout.readline().rpartition(":")[2])

    def dial(self, port):
        return self.enterContext(socket.create_connection(("127.0.0.1", port)))

    def sockets(self):
        found = []
        for each in pathlib.Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(each).startswith("socket:"):
                    found.append(each.name)
        return found

    def cpu_seconds(self):
        fields = pathlib.Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def test_a_flood_over_all_servers_gets_three_eighths_of_the_hard_limit(self):
        self.serve_within(256, 1024)
        kept = self.connect()
        self.expect(self.client.get(self.path, over=kept), 200)
        flood = [self.dial(port) for _ in range(300)
                 for port in (self.server.port, self.listener_port)]
        poll = select.poll()
        for each in flood:
            poll.register(each, select.POLLRDHUP)
        wait_until(lambda: len(poll.poll(0)) >= len(flood) + 1 - 384)
        self.assertAlmostEqual(len(self.sockets()), 384 + 3, delta=1)  # Three of them listen.
        self.expect(self.client.post(self.path, entity(), over=kept), 201)
        wait_until(lambda: self.server.logged("connections", level="warning"))

        for each in flood:
            each.close()
        wait_until(lambda: len(self.sockets()) < 10)
        self.read()

    def test_with_no_descriptor_left_it_waits_and_then_accepts_again(self):
        self.serve_within(1024, 1024)
        resource.prlimit(self.pid, resource.RLIMIT_NOFILE, (3, 1024))
        waiting, peer = self.connect(), self.dial(self.listener_port)
        waiting.sendall(self.client.prepare("GET", self.path)[0])
        wait_until(lambda: len(self.server.logged("connections")) == 2)
        before, start = self.cpu_seconds(), time.monotonic()
        self.assertFalse(select.select([waiting, peer], [], [], 0.5)[0])
        self.assertLess(self.cpu_seconds() - before, (time.monotonic() - start) / 4)

        resource.prlimit(self.pid, resource.RLIMIT_NOFILE, (1024, 1024))
        self.expect(Reply.read(waiting), 200)
        self.assertTrue(peer.recv(1))

    def test_no_socket_is_left_to_a_child(self):
        self.serve_within(1024, 1024)
        self.assertTrue(self.dial(self.listener_port).recv(1))
        self.expect(self.client.get(self.path, over=self.connect()), 200)
        wait_until(lambda: len(self.sockets()) == 5)
        for each in self.sockets():
            info = pathlib.Path(f"/proc/{self.pid}/fdinfo/{each}").read_text()
            self.assertTrue(int(re.search(r"flags:\s*(\d+)", info)[1], 8) & os.O_CLOEXEC)
