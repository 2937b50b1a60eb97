"""Wall clocks that libfaketime sets years ahead."""

import datetime
import json
import pathlib
import socket
import subprocess
import unittest

from machine import Case, with_wall_clock

AHEAD = with_wall_clock(FAKETIME="+10y")


def unused_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0


class Clock(Case):
    def years_ahead(self, table, row, **how):
        """Writes the entity, and returns by how much its Timestamp is wrong."""
        self.put(table, row, **how)
        text = json.loads(self.tc("get", table, "p", row, "--format", "jsonl", **how))["Timestamp"]
        error = (datetime.datetime.fromisoformat(text[:19] + "+00:00")
                 - datetime.datetime.now(datetime.timezone.utc))
        return 0 if abs(error.total_seconds()) < 120 else error.days / 365

    def create_carts(self, *layout, **how):
        self.tc("table", "create", "carts", *layout, **how)
        self.tc("expiry", "set", "carts", "--age", "1d", **how)
        self.put("carts", "live", **how)

    def adjustable_clock(self, offset):
        """Returns an environment, and a function that sets its clock."""
        setting = self.root / "clock"

        def set_to(text):
            (self.root / "draft").write_text(text)
            (self.root / "draft").replace(setting)

        set_to(offset)
        return with_wall_clock(FAKETIME_TIMESTAMP_FILE=str(setting), FAKETIME_NO_CACHE="1"), set_to

    def test_commands_leave_no_harm(self):
        self.create_carts()
        self.assertEqual(self.count("carts", env=AHEAD), 0)
        self.assertEqual(self.years_ahead("carts", "second"), 0)
        self.assertGreater(self.years_ahead("carts", "third", env=AHEAD), 9)
        self.assertEqual(self.years_ahead("carts", "fourth"), 0)
        self.assertEqual(self.count("carts"), 4)

    def test_a_server_ignores_a_leap(self):
        environment, set_clock = self.adjustable_clock("+0")
        _, address = self.serve(env=environment)
        self.create_carts(store=address)
        set_clock("+10y")
        self.assertEqual(self.years_ahead("carts", "second", store=address), 0)
        self.assertEqual(self.count("carts", store=address), 2)

    def check_latest_backup(self, backups, table):
        self.tc("backup", backups, "--keep", "1")
        self.tc("restore", backups, store=self.root / "restored")
        self.assertEqual(self.count(table, store=self.root / "restored"), self.count(table))
        name = self.tc("backup", backups, "--list").splitlines()[-1].split()[0]
        self.assertLessEqual(int(name[:4]), datetime.date.today().year + 1)

    def test_a_backup_from_the_future_does_not_stay_the_latest(self):
        self.create_carts()
        self.tc("backup", self.root / "backups", env=AHEAD)
        self.put("carts", "second")
        self.check_latest_backup(self.root / "backups", "carts")

    def test_a_store_that_format_1_pushed_into_the_future_recovers(self):
        """The sample's table has an index, a feed, and an expiry after an hour. Its one entity,
        and its backup, were written after a read by a clock that showed the year 2200."""
        sample = pathlib.Path(__file__).parent.parent / "format" / "format-1-future.tar.gz"
        subprocess.run(["tar", "-xf", sample, "-C", self.root], check=True)
        self.assertEqual(self.years_ahead("carts", "new"), 0)
        self.assertEqual(self.tc("query", "carts", "--count", "--index", "rows"), "2")
        self.check_latest_backup(self.root / "backups", "carts")
        self.assertEqual(self.count("carts", env=with_wall_clock(FAKETIME="+2h")), 0)
        self.tc("check")

    def test_a_node_that_is_ahead_is_fenced_and_drags_no_other(self):
        etcd, peers = unused_address(), unused_address()
        coordinator = subprocess.Popen(
            ["etcd", "--data-dir", self.root / "etcd", "--listen-client-urls", etcd,
             "--advertise-client-urls", etcd, "--listen-peer-urls", peers,
             "--initial-advertise-peer-urls", peers, "--initial-cluster", f"default={peers}"],
            stderr=subprocess.DEVNULL)
        self.addCleanup(coordinator.wait)
        self.addCleanup(coordinator.kill)
        self.eventually(lambda: is_listening(etcd))

        def start(name, env=None):
            return self.serve("--etcd", etcd, "--node", name, "--copies", "1",
                              store=self.root / name, env=env)

        _, cluster = start("a")
        node, _ = start("b")
        self.create_carts("--pool", "b", store=cluster)
        self.tc("table", "create", "other", "--pool", "a", store=cluster)
        node.terminate()
        node.wait()

        environment, set_clock = self.adjustable_clock("+10y")
        wrong, ahead = start("b", environment)
        self.refuses("clock of node b", "query", "carts", "--count", store=ahead)
        self.refuses("clock of node b", "delete", "carts", "p", "live", store=ahead)
        self.tc("range", "move", "carts", "--key", "p", "--to", "a", store=cluster)
        self.assertEqual(self.years_ahead("carts", "second", store=cluster), 0)
        self.tc("range", "move", "carts", "--key", "p", "--to", "b", store=cluster)

        set_clock("+0")
        self.eventually(
            lambda: self.attempt("query", "carts", "--count", store=ahead).stdout == "2\n")
        self.assertEqual(self.years_ahead("carts", "third", store=cluster), 0)

        # The node that has gone back is the wrong one, however often it is restarted.
        set_clock("-5y")
        for _ in range(2):
            wrong.terminate()
            wrong.wait()
            wrong, behind = start("b", environment)
            self.refuses("clock of node b", "delete", "carts", "p", "live", store=behind)
            self.assertEqual(self.years_ahead("other", "row", store=cluster), 0)

        # Once its pool has a standby, that takes over.
        self.tc("cluster", "copies", "2", store=cluster)
        self.eventually(
            lambda: self.attempt("delete", "carts", "p", "live", store=behind).returncode == 0)
        self.assertEqual(self.years_ahead("carts", "fourth", store=cluster), 0)


if __name__ == "__main__":
    unittest.main()
