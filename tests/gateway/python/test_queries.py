"""Filters, order and continuation."""

from harness.case import SharedServerCase, entity, typed


def guid(digit):
    return f"00000000-0000-0000-0000-00000000000{digit}"


class Filters(SharedServerCase):
    def check(self, cases):
        """Each row key is one character."""
        for text, expected in cases.items():
            with self.subTest(text):
                self.assertEqual("".join(self.rows({"$filter": text})), expected)

    def test_each_operator_on_each_type(self):
        times = [f"2020-01-01T00:00:00.000000{n}Z" for n in (1, 2, 3)]
        kinds = {
            "String": (("B", "it's", "j"), "'it''s'"),
            "Int32": ((-43, -42, 42), "-42"),
            "Int64": ([str(2**53 + n) for n in (0, 1, 2)], f"{2**53 + 1}L"),
            "Double": ((4.0, 4.25, 10.0), "4.25"),
            "DateTime": (times, f"datetime'{times[1]}'"),
            "Guid": ([guid(n) for n in (1, 2, 3)], f"guid'{guid(2)}'"),
            "Binary": (("Cv4=", "Cv8=", "CwA="), "X'0aff'"),
        }
        for index, row in enumerate("abc"):
            body = entity(row)
            for kind, (values, _) in kinds.items():
                body.update(typed(kind, kind, values[index]))
            self.insert(body)
        self.insert(entity("z"))
        operators = {"eq": "b", "ne": "ac", "gt": "c", "ge": "bc", "lt": "a", "le": "ab"}
        self.check({f"{kind} {operator} {literal}": rows for kind, (_, literal) in kinds.items()
                    for operator, rows in operators.items()})

    def test_a_key_compared_with_another_type_matches_nothing(self):
        self.insert(entity("a"))
        self.check({"PartitionKey lt 1995": "", "RowKey ne 5": "", "Timestamp lt '2999'": "",
                    "RowKey le 5 or RowKey eq 'a'": "a"})

    def test_booleans_and_bare_names(self):
        self.insert_many([entity("a", v=False), entity("b", v=True), entity("c")])
        self.check({"v eq true": "b", "v ne true": "a", "v gt false": "b", "v ge false": "ab",
                    "v lt true": "a", "v le true": "ab"})
        self.insert(entity("d", v=1))
        self.check({"v": "b", "not v": "acd"})

    def test_precedence(self):
        self.insert_many([entity(str(n), x=n & 4, y=n & 2, z=n & 1) for n in range(8)])
        self.check({"x eq 4 or y eq 2 and z eq 1": "34567", "(x eq 4 or y eq 2) and z eq 1": "357",
                    "not (x eq 4) and z eq 1": "13", "not (x eq 4 and z eq 1)": "012346",
                    "not not ((x eq 4))": "4567", "X eq 4": "", "": "01234567"})

    def test_keys_and_timestamp(self):
        stamps = [self.insert(entity(row, partition)).json["Timestamp"]
                  for row, partition in ("ap", "bp", "cq")]
        self.check({"PartitionKey eq 'p'": "ab", "PartitionKey eq 'P'": "", "RowKey ge 'b'": "bc",
                    "PartitionKey eq 'p' and RowKey eq 'b'": "b", "PartitionKey ne 'p'": "c",
                    "PartitionKey eq 'p' and RowKey eq 'x'": "", "RowKey lt 'a/#'": "a",
                    f"PartitionKey eq 'p' and Timestamp le datetime'{stamps[1]}'": "ab",
                    f"RowKey eq 'a' and Timestamp gt datetime'{stamps[0]}'": ""})

    def test_an_absent_property_fails_every_comparison(self):
        self.insert_many([entity("a", v=1), entity("b", v=2), entity("c")])
        self.check({"v ne 1": "b", "v lt 9": "ab", "not (v eq 1)": "bc", "not (v ne 1)": "ac"})

    def test_numbers_compare_by_value_and_other_kinds_only_differ(self):
        self.insert_many([entity("d", v=3.0), entity("i", v=3),
                          entity("l", **typed("v", "Int64", "3")), entity("s", v="3")])
        self.check({"v eq 3": "dil", "v eq 3L": "dil", "v eq 3.0": "dil", "v eq '3'": "s",
                    "v lt 2L": "", "v le 2.5": "", "v gt 2.5": "dil", "v ne 3": "s",
                    "v gt '0'": "s", "v ge '0'": "s", "v ne '3'": "dil", "v lt '0'": "",
                    "v le '9'": "s"})

    def test_the_extensions_are_available(self):
        self.insert_many([entity("a", v="Star Wars", tags='["x"]'), entity("b", v="A Star")])
        self.check({"startswith(v,'Star')": "a", "contains(v,'Star')": "ab",
                    "tags/any(t: t eq 'x')": "a"})

    def test_fifteen_comparisons_and_a_hundred(self):
        self.insert(entity("a", v=14))
        for count in (15, 100):
            self.check({" or ".join(f"v eq {n}" for n in range(count)): "a"})

    def test_bad_filters(self):
        self.check({"v eq 2147483647": "", "v eq -2147483648": ""})
        for text in ("v eq", "v eq 'open", "v EQ 1", "v eq 1 AND w eq 1", "(v eq 1", "v eq w",
                     "v eq 2147483648", "v eq -2147483649", "v eq 1 and 'text'", "v eq guid'1'",
                     "v eq datetime'soon'", "v eq X'0'", "(" * 5000 + "v" + ")" * 5000):
            with self.subTest(text[:30]):
                self.expect(self.client.get(self.path, {"$filter": text}), 400, "InvalidInput")

    def test_other_functions_are_not_implemented(self):
        reply = self.client.get(self.path, {"$filter": "endswith(v,'a')"})
        self.expect(reply, 501, "NotImplemented")

    def test_options_that_azure_lacks_are_not_silently_ignored(self):
        for query in ({"$orderby": "v"}, {"$skip": 1}, {"$inlinecount": "allpages"}):
            self.assertIn(self.client.get(self.path, query).status, (400, 501), query)

    def test_spellings_of_a_query(self):
        self.insert_many([entity("a", v="x y"), entity("b", v="x+y")])
        for query, row in (("$filter=v+eq+'x+y'", "a"), ("%24filter=v%20eq%20%27x%2By%27", "b"),
                           ("$select=&$filter=&$top=1", "a")):
            for path in (self.path, self.path + "()"):
                found = self.expect(self.client.get(f"{path}?{query}"), 200).json["value"]
                self.assertEqual([each["RowKey"] for each in found], [row])


class Pages(SharedServerCase):
    def test_order_is_ordinal_at_every_page_size(self):
        texts = ["", " ", "10", "9", "B", "b", "b'+&=", "é", "漢", "漢😀"]
        keys = [(partition, row) for partition in texts for row in ("", "10", "9", "B", "b", "ÿÿ>")]
        self.insert_many([entity(row, partition) for partition, row in reversed(keys)])
        for top in (1, 7, 60, 1000):
            self.assertEqual(self.keys({"$top": top}), keys)

    def test_top_is_the_page_size_and_at_most_1000(self):
        self.insert_many([entity(f"{n:04}") for n in range(1001)])
        for query, sizes in (({}, [1000, 1]), ({"$top": 1000}, [1000, 1]),
                             ({"$top": 400}, [400, 400, 201])):
            self.assertEqual([len(page) for page in self.pages(query) if page], sizes)
        for top in (1001, -1, "many", "1x", 2**64 + 1):
            self.expect(self.client.get(self.path, {"$top": top}), 400)

    def test_top_zero_returns_nothing(self):
        self.insert(entity())
        reply = self.client.get(self.path, {"$top": 0})
        if reply.status != 400:
            self.assertEqual(self.expect(reply, 200).json["value"], [])

    def test_pages_keep_the_filter_and_need_no_selected_keys(self):
        self.insert_many([entity(f"{n:02}", f"p{n // 10}", n=n, odd=n % 2 == 1) for n in range(30)])
        pages = self.pages({"$filter": "odd eq true", "$select": "n", "$top": 4})
        self.assertEqual([found["n"] for page in pages for found in page], list(range(1, 30, 2)))

    def test_pages_are_no_snapshot(self):
        self.insert_many([entity(row) for row in "abc"])
        pages = self.pages({"$top": 1})
        next(pages)
        for row in "ab":
            self.client.request("DELETE", self.at(row), headers={"If-Match": "*"})
        self.insert(entity("d"))
        self.assertEqual([found["RowKey"] for page in pages for found in page], ["c", "d"])

    def test_the_longest_keys_continue(self):
        keys = [("漢" * 1024, "漢" * 1023 + last) for last in "ab"]
        self.insert_many([entity(row, partition) for partition, row in keys])
        self.assertEqual(self.keys({"$top": 1}), keys)

    def test_a_made_up_token_is_refused(self):
        for token in ("nonsense", "1!4!", "1!999999999999999999999!YQ--", "1!4!////"):
            reply = self.client.get(self.path, {"NextPartitionKey": token, "NextRowKey": token})
            self.assertEqual(reply.status, 400, token)
