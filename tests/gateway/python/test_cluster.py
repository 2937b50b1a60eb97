"""The cluster that `./dev cluster` starts, through the program and Azure's SDK."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest

from azure.data import tables

from harness.server import PATIENCE_SECONDS, PROGRAM, ROOT, wait_until

PORTS = 10


def are_free(first):
    try:
        for port in range(first, first + PORTS):
            socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


class Cluster(unittest.TestCase):
    def setUp(self):
        self.directory = self.enterContext(tempfile.TemporaryDirectory())
        self.port = next(filter(are_free, random.sample(range(11000, 32000), 100)))

    def start(self):
        script = self.enterContext(subprocess.Popen(
            [ROOT / "examples/cluster.sh", PROGRAM, self.directory, str(self.port)],
            stdout=subprocess.PIPE, text=True))
        self.addCleanup(script.terminate)
        service = tables.TableServiceClient.from_connection_string(
            script.stdout.readline().strip(), retry_total=0, use_env_settings=False)
        return script, self.enterContext(service)

    def listing(self, *arguments):
        return [json.loads(line) for line in self.command(*arguments, "--format", "jsonl")]

    def command(self, *arguments):
        return subprocess.run([PROGRAM, "--store", f"tcp://127.0.0.1:{self.port + 2}", *arguments],
                              check=True, text=True, stdout=subprocess.PIPE,
                              timeout=PATIENCE_SECONDS).stdout.splitlines()

    def test_the_gateway_reaches_every_node_and_the_data_outlives_etcd(self):
        script, service = self.start()
        self.command("table", "create", "films", "--sharding", "hash", "--shards", "6")
        films = service.get_table_client("films")
        for year in range(1990, 2010):
            films.submit_transaction([("create", {"PartitionKey": str(year), "RowKey": title})
                                      for title in "ab"])
        self.assertEqual([(node["name"], node["state"], node["ranges"])
                          for node in self.listing("node", "list")],
                         [("node1", "supervisor", 2), ("node2", "up", 2), ("node3", "up", 2)])

        self.command("node", "drain", "node1")
        self.assertEqual({each["pool"] for each in self.listing("range", "list", "films")},
                         {"node2", "node3"})
        self.assertEqual(len(list(films.list_entities(results_per_page=7))), 40)

        script.terminate()
        self.assertEqual(script.wait(PATIENCE_SECONDS), 0)
        self.assertTrue(are_free(self.port))
        for number in "123":
            shutil.rmtree(f"{self.directory}/etcd{number}")
        _, service = self.start()
        self.assertEqual(len(list(service.get_table_client("films").list_entities())), 40)

    def test_the_gateway_hides_a_failover(self):
        script, service = self.start()
        self.command("table", "create", "films", "--pool", "node2")
        films = service.get_table_client("films")
        films.create_entity({"PartitionKey": "1995", "RowKey": "Heat"})
        wait_until(lambda: sorted(each["state"] for each in self.listing("cluster", "copies"))
                   == ["leader"] * 3 + ["standby"] * 3)

        node = subprocess.check_output(["pgrep", "-P", str(script.pid), "-f", "node2 serve"])
        os.kill(int(node), signal.SIGKILL)
        films.create_entity({"PartitionKey": "1995", "RowKey": "Casino"})
        self.assertEqual(len(list(films.list_entities())), 2)

        self.command("node", "remove", "node2")
        self.assertEqual([each["name"] for each in self.listing("node", "list")],
                         ["node1", "node3"])
