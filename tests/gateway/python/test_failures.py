"""What the gateway tells a client, and what it logs, when the store fails."""

import unittest

from harness.client import Client
from harness.server import Server, wait_until


class Failures(unittest.TestCase):
    def test_the_cause_of_an_internal_error_goes_to_the_log_and_not_to_the_client(self):
        server = Server()
        self.addCleanup(server.close)
        rows = server.directory / "rows.csv"
        rows.write_text("PartitionKey,RowKey,n\n" + "".join(f"p,{n},{n}\n" for n in range(20000)))
        server.command("table", "create", "films")
        server.command("import", "films", rows)
        server.command("check")
        largest = max(server.directory.glob("store/**/*.sst"), key=lambda each: each.stat().st_size)
        with largest.open("r+b") as damaged:
            damaged.seek(largest.stat().st_size // 2)
            damaged.write(b"damage" * 10)

        reply = Client(server.start()).get("/films()", {"$filter": "n lt 0"})
        self.assertEqual((reply.status, reply.code), (500, "InternalError"))
        self.assertNotIn(largest.name, reply.message)
        wait_until(lambda: server.logged("request"))
        self.assertIn(largest.name, server.logged("request")[0]["message"])
