"""mapfold join. tests/unit/join_test.cpp compares its results with nested loops."""
from harness import CommandTest


class Join(CommandTest):
    def joined(self, left, right, on, *options):
        """Each result as its key and the numbers of its two documents."""
        self.write("a.jsonl", [{"n": n} | document for n, document in enumerate(left)])
        self.write("b.jsonl", [{"n": n} | document for n, document in enumerate(right)])
        return [(key, *(pair[side] and pair[side]["n"] for side in ("left", "right")))
                for key, pair in self.pairs("join", "a", "b.jsonl", "--on", on, *options)]

    def test_kinds(self):
        sides = [{"id": 2}, {"id": None}, {"id": 1}], [{"a": {"id": 3}}, {"a": {"id": 1.0}}, {}, {"a": {"id": 1}}]
        inner = [(1, 2, 1), (1, 2, 3)]
        self.assertEqual(self.joined(*sides, "id=a.id"), inner)
        self.assertEqual(self.joined(*sides, "id=a.id", "--kind", "left"), [(None, 1, None), *inner, (2, 0, None)])
        self.assertEqual(self.joined(*sides, "id=a.id", "--kind", "right"), [(None, None, 2), *inner, (3, None, 0)])
        self.assertEqual(self.joined(*sides, "id = a.id", "--kind", "full"),
                         [(None, 1, None), (None, None, 2), *inner, (2, 0, None), (3, None, 0)])

    def test_keys_are_written_as_arguments(self):
        self.assertEqual(self.joined([{"a=b": "X"}], [{"c": "x"}], "lower(`a=b`)=c"), [("x", 0, 0)])
        self.assertEqual(self.joined([{"id": "7"}], [{"id": 7}], "number(id)=id"), [(7, 0, 0)])

    def test_each_element_is_a_key_and_an_empty_list_has_none(self):
        left = [{"tags": ["b", "a", "a"]}, {"tags": []}]
        self.assertEqual(self.joined(left, [{"t": "a"}], "tags[]=t", "--kind=left"),
                         [(None, 1, None), ("a", 0, 0), ("a", 0, 0), ("b", 0, None)])

    def test_a_null_part_matches_nothing(self):
        same = [{"a": 1, "b": 2}, {"a": 1, "b": None}, {"a": 1}]
        self.assertEqual(self.joined(same, same, "[a, b]", "--kind", "left"),
                         [([1, None], 1, None), ([1, None], 2, None), ([1, 2], 0, 0)])
        self.assertEqual(self.joined(same, same, "{a: a, b: b}"), [({"a": 1, "b": 2}, 0, 0)])

    def test_keys_of_different_types_are_pointed_out(self):
        self.assertEqual(self.joined([{"id": "7"}], [{"id": 7}], "id", "--lenient"), [])
        self.refuses("join", "a", "b", "--on", "id", says="id holds only text, and the other side's id only numbers")
        self.assertEqual(self.call("join", "a", "b", "--on", "n").stderr, "")

    def test_wrong_calls(self):
        self.joined([{"customer": 1}], [{"customer": 1, "items": [{"id": 1}]}], "customer")
        call = ("join", "a", "b", "--on")
        self.refuses(*call, "custmer=customer", says=["left side", "did you mean customer?"])
        self.refuses(*call, "customer=custmer", says=["right side", "did you mean customer?"])
        self.refuses(*call, "customer=items.id", says=["b.jsonl:1: --on", "items[].id"])
        for on, says in [("customer=", "after ="), ("=customer", "needs a path"), ('"customer"', "constant"),
                         ("[n, customer]=[n]", "can never equal"), ("{a: n}={b: n}", "can never equal")]:
            self.refuses(*call, on, status=2, says=says)
        self.refuses("join", "-", "-", "--on", "n", status=2, says="only one side")
        self.refuses("join", "a", "--on", "n", status=2, says="needs RIGHT")
        self.refuses(*call, "n", "--out", "c", "--out-mode", "merge", status=2, says="replace")

    def test_out_spares_both_inputs(self):
        self.joined([{}], [{}], "n")
        self.output("join", "a", "b", "--on", "n", "--out", "c")
        self.assertEqual(self.pairs("find", "c"), [(0, {"left": {"n": 0}, "right": {"n": 0}})])
        for sides in ("c", "a"), ("a", "c"):
            self.refuses("join", *sides, "--on", "coalesce(n, _id)", "--out", "c", status=2, says="its input")

    def test_bad_lines_of_both_sides_are_counted(self):
        self.write("a.jsonl", '{"n":1}\n{"n":2}\n{"n":\n')
        right = '{"n":2}\nnonsense\n{"n":3}\n'
        self.refuses("join", "a", "-", "--on", "n", stdin=right, says="a.jsonl:3")
        done = self.call("join", "a", "-", "--on", "n", "--skip-bad", stdin=right)
        self.assertEqual(done.stdout, '{"_id":2,"value":{"left":{"n":2},"right":{"n":2}}}\n')
        for text in "skipped 2 bad lines", "a.jsonl:3", "stdin:2":
            self.assertIn(text, done.stderr)
