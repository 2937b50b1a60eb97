"""Types on the wire, the metadata levels, and the form of errors."""

import json
from xml.etree import ElementTree

from harness.case import SharedServerCase, entity, own, typed
from harness.client import accept

GUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
GUID_PATTERN = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Types(SharedServerCase):
    def put(self, members):
        body = '{"PartitionKey":"p","RowKey":"r",%s}' % members
        return self.client.request("PUT", self.at(), body)

    def put_value(self, kind, text):
        return self.put((f'"v@odata.type":"Edm.{kind}",' if kind else "") + f'"v":{text}')

    def check(self, kind, text, expected):
        with self.subTest(kind=kind, text=text):
            self.expect(self.put_value(kind, text), 204)
            # repr tells 5 from 5.0, 1 from True and 0.0 from -0.0.
            self.assertEqual(repr(own(self.read())), repr(expected))

    def test_plain_values_take_their_type_from_their_text(self):
        for text in ("3", "3.0", "0.1", "-2147483648", "2147483647", "true", "false", '""', '"3"',
                     '"NaN"', f'"{GUID}"', '"2020-01-01T00:00:00.000Z"', "1.7976931348623157e308",
                     "4.9e-324", "2.2250738585072014e-308", "0.30000000000000004", "1.0e21",
                     r'"\u0000\n\"\\\/\ud83d\ude00é"'):
            self.check(None, text, {"v": json.loads(text)})

    def test_whole_doubles_are_written_with_a_point(self):
        for text in ("5.0", "1.0e15", "1.0e22", "-1.0e300"):
            self.expect(self.put_value(None, text), 204)
            self.assertRegex(self.client.get(self.at()).body, rb'"v":-?\d+\.\d')

    def test_negative_zero_becomes_zero(self):
        self.check(None, "-0.0", {"v": 0.0})

    def test_a_plain_integer_beyond_32_bits_is_never_wrapped(self):
        reply = self.put_value(None, "2147483648")
        if reply.status != 400:
            self.assertEqual(int(self.read()["v"]), 2147483648)

    def test_annotated_values_round_trip(self):
        for kind, values in {
            "Int64": ("0", "9223372036854775807", "-9223372036854775808", "9007199254740993"),
            "Double": ("NaN", "Infinity", "-Infinity"),
            "Binary": ("", "AA==", "AP8=", "+/+/"),
            "Guid": (GUID,),
            "DateTime": ("1601-01-01T00:00:00Z", "9999-12-31T23:59:59.9999999Z",
                         "2024-02-29T01:02:03.0000001Z", "1969-12-31T23:59:59.5Z"),
        }.items():
            for value in values:
                self.check(kind, f'"{value}"', typed("v", kind, value))

    def test_an_annotation_converts(self):
        for kind, text, value in (
                ("Int32", '"12345"', 12345), ("Int32", "7", 7), ("Double", '"3.14"', 3.14),
                ("Double", "5", 5.0), ("Boolean", '"False"', False), ("Boolean", '"true"', True),
                ("Boolean", "true", True), ("String", '"5"', "5")):
            self.check(kind, text, {"v": value})

    def test_an_annotation_may_follow_its_value_or_be_on_a_key(self):
        self.expect(self.put('"v":"5","w":1,"v@odata.type":"Edm.Int64",'
                             '"PartitionKey@odata.type":"Edm.String"'), 204)
        self.assertEqual(own(self.read()), {**typed("v", "Int64", "5"), "w": 1})

    def test_times_are_normalised(self):
        for sent, stored in (("03:04:05", "03:04:05Z"), ("03:04:05.0000000Z", "03:04:05Z"),
                             ("03:04:05.120Z", "03:04:05.12Z"), ("03:04:50.1", "03:04:50.1Z"),
                             ("03:04:00+01:30", "01:34:00Z")):
            self.check("DateTime", f'"2020-01-02T{sent}"',
                       typed("v", "DateTime", f"2020-01-02T{stored}"))

    def test_values_outside_their_type_are_refused(self):
        for kind, text, *codes in (
                ("Int64", '"9223372036854775808"', "InvalidInput"),
                ("Int64", '"-9223372036854775809"', "InvalidInput"),
                ("Double", '"1e999"', "InvalidInput"), (None, "1.0e999", "InvalidInput"),
                ("DateTime", '"1600-12-31T23:59:59.9999999Z"', "OutOfRangeInput"),
                ("DateTime", '"0001-01-01T00:00:00Z"', "OutOfRangeInput"),
                ("DateTime", '"10000-01-01T00:00:00Z"'), ("DateTime", '"2023-02-29T00:00:00Z"'),
                ("DateTime", '"soon"'), ("Int32", "2147483648"), ("Int32", '"-2147483649"'),
                ("Int32", "1.5"), ("Int64", '"12x"'), ("Int64", '""'), ("Boolean", '"maybe"'),
                ("Guid", f'"{GUID[:-1]}"'), ("Binary", '"!!!!"'), ("Unheard", '"1"')):
            with self.subTest(kind=kind, text=text):
                self.expect(self.put_value(kind, text), 400, *codes)


class Metadata(SharedServerCase):
    PLAIN = {"s": "text", "i": 1, "b": True, "d": 2.0}
    MARKED = {**typed("l", "Int64", "3"), **typed("g", "Guid", GUID),
              **typed("x", "Binary", "AQI="), **typed("t", "DateTime", "2020-01-02T03:04:05Z"),
              **typed("n", "Double", "NaN")}

    def setUp(self):
        super().setUp()
        reply = self.insert(entity(**self.PLAIN, **self.MARKED))
        self.etag, self.timestamp = reply.headers["ETag"], reply.json["Timestamp"]
        self.metadata = f"{self.server.endpoint}/$metadata#{self.table}"

    def expected(self, level):
        members = entity(Timestamp=self.timestamp, **self.PLAIN, **self.MARKED)
        if level == "no":
            return {name: value for name, value in members.items() if "@" not in name}
        members["odata.etag"] = self.etag
        if level == "full":
            members.update({"odata.type": f"{self.server.account}.{self.table}",
                            "odata.id": self.server.endpoint + self.at(),
                            "odata.editLink": self.at()[1:],
                            "Timestamp@odata.type": "Edm.DateTime"})
        return members

    def test_each_level_of_an_entity_and_of_a_list(self):
        for level in ("no", "minimal", "full"):
            with self.subTest(level):
                one = self.client.get(self.at(), headers=accept(level))
                many = self.client.get(self.path, headers=accept(level))
                expected_one = self.expected(level)
                expected_many = {"value": [self.expected(level)]}
                if level != "no":
                    expected_one["odata.metadata"] = self.metadata + "/@Element"
                    expected_many["odata.metadata"] = self.metadata
                self.assertEqual(one.json, expected_one)
                self.assertEqual(many.json, expected_many)
                self.assertEqual(one.headers["ETag"], self.etag)
                for reply in (one, many):
                    self.assertEqual(
                        reply.headers["Content-Type"],
                        f"application/json;odata={level}metadata;streaming=true;charset=utf-8")

    def test_the_order_of_members(self):
        for level in ("minimal", "full"):
            names = list(self.client.get(self.at(), headers=accept(level)).json)
            metadata = [name for name in names if name.startswith("odata.")]
            self.assertEqual([name for name in names if "@" not in name][:len(metadata) + 3],
                             metadata + ["PartitionKey", "RowKey", "Timestamp"])
            for name, following in zip(names, names[1:] + [None]):
                if "@" in name:
                    self.assertEqual(name, f"{following}@odata.type")

    def test_plain_json_is_minimal(self):
        reply = self.client.get(self.at(), headers={"Accept": "application/json"})
        self.assertEqual(reply.json, self.read())

    def test_format_overrides_accept(self):
        reply = self.client.get(self.at(), {"$format": "application/json;odata=nometadata"},
                                headers=accept("full"))
        self.assertEqual(reply.json, self.expected("no"))

    def test_atom_is_refused(self):
        reply = self.client.get(self.at(), headers={"Accept": "application/atom+xml"})
        self.expect(reply, 415, "AtomFormatNotSupported")
        reply = self.client.post(self.path, "<entry/>", {"Content-Type": "application/atom+xml"})
        self.expect(reply, 415, "AtomFormatNotSupported")

    def test_select_gives_only_what_it_names_and_null_for_the_absent(self):
        query = {"$select": "l,absent,s"}
        expected = {"odata.etag": self.etag, **typed("l", "Int64", "3"), "absent": None,
                    "s": "text"}
        self.assertEqual(self.client.get(self.at(), query).json, {
            "odata.metadata": self.metadata + "/@Element&$select=l,absent,s", **expected})
        self.assertEqual(self.client.get(self.path, query).json, {
            "odata.metadata": self.metadata + "&$select=l,absent,s", "value": [expected]})

    def test_select_can_name_the_system_properties(self):
        for path, pick in ((self.at(), lambda body: body),
                           (self.path, lambda body: body["value"][0])):
            reply = self.client.get(path, {"$select": "RowKey,Timestamp"}, headers=accept("no"))
            self.assertEqual(pick(reply.json), {"RowKey": "r", "Timestamp": self.timestamp})

    def test_select_takes_up_to_255_names(self):
        for count, status in ((255, 200), (256, 400)):
            query = {"$select": ",".join(f"p{n}" for n in range(count))}
            self.expect(self.client.get(self.path, query), status)


class Envelope(SharedServerCase):
    def test_the_headers_of_every_reply(self):
        identifiers = set()
        for path, version in ((self.path, "2019-02-02"), (self.at(), "2020-12-06"),
                              (self.path + "?timeout=30", "2099-01-01")):
            sent = {"x-ms-version": version, "x-ms-client-request-id": "mine",
                    "DataServiceVersion": "3.0", "MaxDataServiceVersion": "3.0;NetFx"}
            reply = self.client.get(path, headers=sent)
            self.expect(reply, 404 if path == self.at() else 200)
            self.assertRegex(reply.headers["Date"], r"^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$")
            self.assertRegex(reply.headers["x-ms-request-id"], f"^{GUID_PATTERN}$")
            self.assertEqual(reply.headers["x-ms-version"], version)
            self.assertEqual(reply.headers["x-ms-client-request-id"], "mine")
            self.assertEqual(reply.headers["Cache-Control"], "no-cache")
            self.assertEqual(reply.headers["X-Content-Type-Options"], "nosniff")
            identifiers.add(reply.headers["x-ms-request-id"])
        self.assertEqual(len(identifiers), 3)

    def test_an_error_in_json(self):
        reply = self.client.get(self.at())
        self.assertEqual(reply.json, {"odata.error": {
            "code": "ResourceNotFound", "message": {"lang": "en-US", "value": reply.message}}})
        self.assertRegex(reply.message, r"^The specified resource does not exist\.\n"
                         rf"RequestId:{reply.headers['x-ms-request-id']}\nTime:\d{{4}}-[-\d:.T]+Z$")
        self.assertEqual(reply.headers["x-ms-error-code"], "ResourceNotFound")

    def test_an_error_in_xml(self):
        reply = self.expect(self.client.get_xml("/Missing?comp=acl"), 404)
        root = ElementTree.fromstring(reply.body)
        space = "{http://schemas.microsoft.com/ado/2007/08/dataservices/metadata}"
        self.assertEqual([element.tag for element in root.iter()],
                         [space + "error", space + "code", space + "message"])

    def test_an_error_about_bytes_that_are_no_text_is_still_json(self):
        for path in (self.path + "?$filter=%FF%22%00", "/Tables('%FF%22')"):
            reply = self.client.get(path)
            self.assertIn(reply.status, (400, 404))
            self.assertTrue(reply.message)

    def test_methods_that_a_resource_lacks(self):
        for method, path in (("PUT", "/Tables"), ("DELETE", "/Tables"), ("GET", "/$batch"),
                             ("TRACE", self.at())):
            with self.subTest(method=method, path=path):
                self.expect(self.client.request(method, path), 405,
                            "MethodNotAllowed", "UnsupportedHttpVerb")

    def test_a_path_that_names_nothing(self):
        self.expect(self.client.get(self.path + "/more/still"), 400, "InvalidUri")

    def test_a_timeout_is_a_number(self):
        reply = self.client.get(self.path, {"timeout": "soon"})
        self.expect(reply, 400, "InvalidQueryParameterValue")

    def test_a_version_is_a_date(self):
        reply = self.client.get(self.path, headers={"x-ms-version": "latest"})
        self.expect(reply, 400, "InvalidHeaderValue")
