"""What a client can make the server hold or wait for."""

import pathlib
import re
import select
import socket
import time

from harness import batches, documents
from harness.case import Case, entity
from harness.client import Reply
from harness.server import wait_until

MIB = 1 << 20


class Resources(Case):
    def setUp(self):
        self.serve()

    def resident_bytes(self):
        status = pathlib.Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) << 10

    def insert_large_entities(self):
        """A page of them is more than the sockets' buffers hold."""
        for row in "abcdefghij":
            self.insert(entity(row, **{f"p{i}": "\x01" * 32000 for i in range(15)}))

    def test_unread_pages_hold_little_and_leave_others_their_answers(self):
        rows = [f"{row:04}" for row in range(400)]
        self.insert_many(entity(row, text="\x01" * 6000) for row in rows)
        self.assertEqual(self.rows(), rows)
        before = self.resident_bytes()
        stalled = [self.connect() for _ in range(300)]
        for each in stalled:
            each.sendall(self.client.prepare("GET", self.path + "()")[0])
            self.assertTrue(select.select([each], [], [], 30)[0])
        self.assertLess(self.resident_bytes() - before, 100 * MIB)
        self.assertEqual(self.rows(), rows)
        self.assertEqual(len(self.expect(Reply.read(stalled[0]), 200).json["value"]), len(rows))

    def test_unread_replies_to_batches_are_bounded(self):
        self.insert(entity(**{f"p{i}": "\x01" * 32000 for i in range(15)}))
        body = batches.batch(batches.part("GET", self.server.endpoint + self.at()))
        request = b"".join(self.client.prepare("POST", "/$batch", body, batches.HEADERS))
        for _ in range(60):
            self.connect().sendall(request * 8)  # That is more than the sockets' buffers hold.
        wait_until(lambda: self.client.post("/$batch", body, batches.HEADERS).status == 503)
        self.insert(entity("small"))

    def test_a_long_trailer_is_refused(self):
        head, _ = self.client.prepare("POST", self.path, headers={"Transfer-Encoding": "chunked"})
        for trailer in (b"a: " + b"b" * 70000, b"a" * 70000 + b": b"):
            connection = self.connect()
            connection.sendall(head + b"2\r\n{}\r\n0\r\n" + trailer + b"\r\n\r\n")
            self.expect(Reply.read(connection), 431)

    def test_idle_connections_keep_neither_requests_nor_replies(self):
        self.insert(entity(**{f"p{i}": "\x01" * 32000 for i in range(15)}))
        before = self.resident_bytes()
        for _ in range(60):
            reply = self.client.request("GET", self.at(), b" " * 3 * MIB, over=self.connect())
            self.assertGreater(len(self.expect(reply, 200).body), 2 * MIB)
        self.assertLess(self.resident_bytes() - before, 100 * MIB)

    def test_large_bodies_that_never_end_are_bounded_and_delay_no_small_one(self):
        message = b"".join(self.client.prepare("POST", self.path, b" " * 4 * MIB))
        stalled = [self.connect() for _ in range(70)]
        for connection in stalled:
            connection.sendall(message[:-1])
        refused = select.select(stalled, [], [], 10)[0]
        self.assertTrue(refused)
        self.expect(Reply.read(refused[0]), 503, "ServerBusy")
        self.insert(entity())
        for connection in stalled:
            connection.close()
        wait_until(lambda: self.client.post(self.path, b" " * 4 * MIB).status == 400)

    def test_a_url_has_at_most_100_parameters(self):
        self.expect(self.client.get(self.path, {f"p{i}": "" for i in range(100)}), 200)
        self.expect(self.client.get(self.path, {f"p{i}": "" for i in range(101)}), 400)
        part = batches.part("POST", self.server.endpoint + self.path + "?" + "a&" * 101, entity())
        self.expect(batches.replies(batches.send(self.client, [part]))[0], 400, "InvalidUri")

    def test_a_header_in_a_batch_has_at_most_64_kib(self):
        for length, status in ((65536, 202), (65537, 400)):
            part = self.insert_part(entity(), headers={"a": "b" * (length - len("a: "))})
            self.expect(batches.send(self.client, [part]), status)

    def test_service_properties_that_could_not_be_read_back_are_refused(self):
        logging = documents.elements(Version=">" * 20000, Read="true", Write="true", Delete="true")
        self.expect(
            self.client.put_xml(documents.PROPERTIES, documents.properties(Logging=logging)), 400)
        self.expect(self.client.get_xml(documents.PROPERTIES), 200)

    def test_a_last_reply_arrives_whole_though_more_was_sent(self):
        self.insert_large_entities()
        connection = self.connect()
        connection.sendall(self.client.prepare("GET", self.path, None, {"Connection": "close"})[0])
        connection.recv(1, socket.MSG_PEEK)
        connection.sendall(self.client.prepare("GET", self.path)[0])
        self.assertTrue(self.expect(Reply.read(connection), 200).json["value"])

    def test_a_reply_that_is_never_read_delays_the_exit_only_briefly(self):
        self.insert_large_entities()
        for _ in range(4):
            self.connect().sendall(self.client.prepare("GET", self.path)[0])
        self.expect(self.client.get(self.at("absent")), 404)
        start = time.monotonic()
        self.server.stop()
        self.assertLess(time.monotonic() - start, 20)
