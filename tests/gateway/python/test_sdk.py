"""Microsoft's Python SDK, which signs with SharedKey."""

import datetime
import math
import unittest
import uuid

from azure.core import MatchConditions, exceptions
from azure.core.credentials import AzureNamedKeyCredential, AzureSasCredential
from azure.data import tables
from azure.data.tables import EdmType, EntityProperty, UpdateMode

from harness import signing
from harness.case import SharedServerCase, entity, own

# A retry would hide a fault, and a proxy would take requests elsewhere.
OPTIONS = {"retry_total": 0, "use_env_settings": False}
MOMENT = datetime.datetime(2020, 1, 2, 3, 4, 5, 678901, datetime.timezone.utc)


class SdkCase(SharedServerCase):
    def setUp(self):
        super().setUp()
        self.credential = AzureNamedKeyCredential(self.server.account, self.server.key)
        self.service = self.service_with(self.credential)
        self.sdk = self.service.get_table_client(self.table)

    def service_with(self, credential, **options):
        return self.enterContext(tables.TableServiceClient(
            self.server.endpoint, credential=credential,
            connection_verify=self.server.authority or True, **OPTIONS, **options))


class Sdk(SdkCase):
    def test_tables(self):
        for name in ("sdkb", "sdka", "sdkc"):
            self.service.create_table(name)
        self.assertRaises(exceptions.ResourceExistsError, self.service.create_table, "sdka")
        self.service.create_table_if_not_exists("sdka")
        self.service.delete_table("sdkb")
        self.service.delete_table("sdkb")
        found = self.service.query_tables("TableName ge 'sdk' and TableName lt 'sdl'",
                                          results_per_page=1)
        self.assertEqual([table.name for table in found], ["sdka", "sdkc"])
        self.assertIn(self.table, [table.name for table in self.service.list_tables()])

    def test_a_bad_table_name_is_recognised(self):
        for name in ("a-b-c", "ab"):
            self.assertRaises(ValueError, self.service.create_table, name)

    def test_every_type_round_trips_and_can_be_filtered(self):
        values = {"text": "it's é😀", "small": -2**31, "whole": 5.0, "part": 0.1, "flag": True,
                  "large": EntityProperty(2**63 - 1, EdmType.INT64), "moment": MOMENT,
                  "id": uuid.UUID(int=2**127 + 5), "data": b"\x00\xff", "far": -math.inf}
        self.sdk.create_entity(entity(nan=math.nan, **values))
        self.sdk.create_entity(entity("other"))
        found = own(self.sdk.get_entity("p", "r"))
        self.assertTrue(math.isnan(found.pop("nan")))
        self.assertEqual(found, values)
        for name, value in values.items():
            self.assertIsInstance(found[name], type(value), name)
        wanted = {**values, "large": 2**63 - 1}
        for name in wanted.keys() - {"far"}:
            with self.subTest(name):
                matches = self.sdk.query_entities(f"{name} eq @v", parameters={"v": wanted[name]})
                self.assertEqual([match["RowKey"] for match in matches], ["r"])

    def test_awkward_keys(self):
        for key in ("", "it's", "a b+c%20", "é漢😀"):
            with self.subTest(key):
                self.sdk.upsert_entity(entity(key, key))
                self.assertEqual(self.read(key, key)["RowKey"], key)
                self.sdk.get_entity(key, key)
                self.sdk.delete_entity(key, key)
        self.assertEqual(self.keys(), [])

    def test_updates_and_conditions(self):
        stale = {"etag": self.sdk.create_entity(entity(a=1))["etag"],
                 "match_condition": MatchConditions.IfNotModified}
        self.assertRaises(exceptions.ResourceExistsError, self.sdk.create_entity, entity())
        self.sdk.update_entity(entity(b=2), UpdateMode.MERGE, **stale)
        self.assertEqual(own(self.sdk.get_entity("p", "r")), {"a": 1, "b": 2})
        with self.assertRaises(exceptions.ResourceModifiedError):
            self.sdk.update_entity(entity(), UpdateMode.REPLACE, **stale)
        with self.assertRaises(exceptions.ResourceModifiedError):
            self.sdk.delete_entity("p", "r", **stale)
        etag = self.sdk.upsert_entity(entity(c=3), UpdateMode.REPLACE)["etag"]
        found = self.sdk.get_entity("p", "r")
        self.assertEqual((own(found), found.metadata["etag"]), ({"c": 3}, etag))
        self.sdk.delete_entity(found, match_condition=MatchConditions.IfNotModified)
        self.assertRaises(exceptions.ResourceNotFoundError, self.sdk.get_entity, "p", "r")
        self.assertRaises(exceptions.ResourceNotFoundError, self.sdk.update_entity, entity())

    def test_pages_and_select(self):
        self.insert_many([entity(row, partition, n=n) for n, (partition, row) in enumerate(
            (partition, row) for partition in ("", "é") for row in ("", "a", "b"))])
        found = self.sdk.list_entities(results_per_page=1, select=["n"])
        self.assertEqual(list(found), [{"n": n} for n in range(6)])

    @unittest.skipIf(tables.__version__ == "12.8.0b1", "it cannot read the null that Azure sends")
    def test_a_selected_property_that_is_absent_is_none(self):
        self.insert_many([entity(n=1)])
        found = self.sdk.list_entities(select=["n", "absent"])
        self.assertEqual(list(found), [{"n": 1, "absent": None}])

    def test_transactions(self):
        self.insert_many([entity(row, old=1) for row in "bcd"])
        results = self.sdk.submit_transaction([
            ("create", entity("a", v="é😀")), ("update", entity("b", v=1), {"mode": "replace"}),
            ("update", entity("c", v=1), {"mode": "merge"}), ("delete", entity("d")),
            ("upsert", entity("it's", v=1))])
        self.assertEqual(len(results), 5)
        self.assertEqual(results[0]["etag"], self.read("a")["odata.etag"])
        self.assertEqual({row: own(self.read(row)) for row in self.rows()}, {
            "a": {"v": "é😀"}, "b": {"v": 1}, "c": {"old": 1, "v": 1}, "it's": {"v": 1}})

    def test_failed_transactions(self):
        self.insert(entity())
        with self.assertRaises(tables.TableTransactionError) as caught:
            self.sdk.submit_transaction([("create", entity("a")), ("create", entity())])
        self.assertEqual((caught.exception.index, caught.exception.error_code),
                         (1, "EntityAlreadyExists"))
        with self.assertRaises(tables.RequestTooLargeError):
            self.sdk.submit_transaction(
                [("create", entity(str(n), a="a" * 30000, b="b" * 30000)) for n in range(75)])
        self.assertEqual(self.rows(), ["r"])

    def test_a_wrong_key(self):
        wrong = AzureNamedKeyCredential(self.server.account, signing.make_key("third"))
        with self.assertRaises(exceptions.ClientAuthenticationError):
            self.service_with(wrong).create_table("Never")

    def test_a_table_sas_with_a_stored_policy(self):
        self.insert_many([entity("r", partition) for partition in "abc"])
        self.sdk.set_table_access_policy({"bare": None, "read": tables.TableAccessPolicy(
            start=MOMENT, expiry=signing.from_now(hours=1), permission="r")})
        stored = self.sdk.get_table_access_policy()
        self.assertEqual((stored["bare"], stored["read"].permission), (None, "r"))
        token = tables.generate_table_sas(self.credential, self.table, policy_id="read",
                                          start_pk="b", end_pk="b")
        guest = self.service_with(AzureSasCredential(token)).get_table_client(self.table)
        self.assertEqual([found["PartitionKey"] for found in guest.list_entities()], ["b"])
        with self.assertRaises(exceptions.HttpResponseError) as caught:
            guest.create_entity(entity("s", "b"))
        self.assertEqual(caught.exception.status_code, 403)

    def test_too_many_policies_are_recognised(self):
        with self.assertRaises(ValueError):
            self.sdk.set_table_access_policy({str(n): None for n in range(6)})

    def test_an_account_sas(self):
        token = tables.generate_account_sas(
            self.credential, tables.ResourceTypes(object=True),
            tables.AccountSasPermissions(read=True, add=True), signing.from_now(hours=1))
        guest = self.service_with(AzureSasCredential(token)).get_table_client(self.table)
        guest.submit_transaction([("create", entity(a=1))])
        self.assertEqual(guest.get_entity("p", "r")["a"], 1)

    def test_service_properties(self):
        week = tables.TableRetentionPolicy(enabled=True, days=7)
        self.service.set_service_properties(
            analytics_logging=tables.TableAnalyticsLogging(read=True, retention_policy=week),
            hour_metrics=tables.TableMetrics(enabled=True, include_apis=True,
                                             retention_policy=week),
            cors=[tables.TableCorsRule(["http://app.example"], ["GET", "PUT"])])
        found = self.service.get_service_properties()
        self.assertTrue(found["analytics_logging"].read)
        self.assertEqual(found["hour_metrics"].retention_policy.days, 7)
        self.assertFalse(found["minute_metrics"].enabled)
        self.assertEqual(found["cors"][0].allowed_methods, ["GET", "PUT"])


class SdkOverHttps(SdkCase):
    settings = {"tls": True, "keys": ()}

    def test_the_printed_connection_string_works(self):
        with tables.TableClient.from_connection_string(
                self.server.connection_string, self.table,
                connection_verify=self.server.authority, **OPTIONS) as client:
            client.create_entity(entity(a=1))
            client.submit_transaction([("upsert", entity(b=2))])
            self.assertEqual(own(client.get_entity("p", "r")), {"a": 1, "b": 2})
