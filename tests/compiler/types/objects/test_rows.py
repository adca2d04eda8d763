"""Objects, functions and graphs that the data picks from captured tables."""

import dataclasses
import datetime as dt
import functools
import operator as op
import random
import types
from collections import defaultdict

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds
from tests.compiler.translating import refusal, translate
from tests.helpers import check, sweep, with_outcome

cpu = functools.partial(check, engine="cpu")


class Rule:
    unit = "kg"

    def __init__(self, limit, then=None):
        self.limit, self.then = limit, then

    @property
    def twice(self):
        return 2 * self.limit

    def allows(self, n):
        return n <= self.limit


class Strict(Rule):
    def allows(self, n):
        return n < self.limit and super().allows(n + 1)


class Slotted:
    __slots__ = ("limit", "then")
    unit, twice = "t", -1

    def allows(self, n):
        return n % 2 == 0


def rules(count):
    made = [(Rule, Strict)[i % 2](i) for i in range(count)]
    made[4], made[5] = Slotted(), made[1]
    made[4].limit, made[2].unit = 0.5, "own"
    for i, rule in enumerate(made):
        rule.then = made[i * 7 % count] if i % 3 else None
    return made


def test_attributes_methods_and_identity(engine):
    table = rules(300)
    first, weights = table[1], {rule: i for i, rule in enumerate(table[:50])}

    def describe(n):
        rule, seen = table[n], set()
        while rule is not None and rule not in seen:
            seen.add(rule)
            rule = rule.then
        rule = table[n]
        same = rule is first, rule is table[n // 5], rule == rule.then, isinstance(rule, Strict)
        data = float(rule.limit), rule.twice, rule.unit, rule.allows(7), weights.get(rule, -1)
        return f"{same} {data} {len(seen)} {type(rule).__name__} {getattr(rule, 'nope', 0)}"

    check(describe, range(300), engine=engine)


def test_an_attribute_that_only_some_have():
    class Entry:
        def __getattr__(self, name):
            if name == "label":
                return "?"
            raise AttributeError(name)

    table = [types.SimpleNamespace(a=i) if i % 3 else Entry() for i in range(40)]
    table[1].label, table[3].a, table[6].label = "one", 30, "six"
    cpu(with_outcome(lambda n: f"{table[n].label}{hasattr(table[n], 'a')}"), range(40))


def test_one_kernel_serves_tables_of_any_size():
    def program(count):
        table = rules(count)
        return translate(lambda n: sum(r.allows(n) and r.then is not None for r in table))

    assert program(300).digest == program(3000).digest


def test_changes_between_queries_are_seen():
    class Node:
        def __init__(self, value, after=None):
            self.value, self.after, self.act = value, after, lambda n: n + value

    table = [Node(i, Node(-i)) for i in range(30)]

    def f(n):
        node = table[n]
        return f"{node.value} {node.after and node.after.value} {node.act(1)} {node is table[0]}"

    def cell(n):
        return table[n].act.__closure__[0]

    changes = [
        lambda: None,
        lambda: setattr(table[3], "value", 99),
        lambda: setattr(table[4].after, "value", 98),
        lambda: setattr(table[5], "after", table[6]),
        lambda: setattr(cell(7), "cell_contents", 97),
        lambda: table.__setitem__(8, table[0]),
        lambda: table.reverse(),
        lambda: setattr(table[9].act, "__code__", (lambda v: lambda n: n * v)(0).__code__),
        lambda: setattr(Node, "value", property(lambda node: 5)),
    ]
    for change in changes:
        change()
        cpu(f, range(30))


@dataclasses.dataclass(frozen=True)
class Product:
    name: str
    price: float
    tags: tuple = ()


def test_dataclasses_as_results_and_keys():
    table = [Product(str(i), i / 2, ("a", "b")[: i % 3]) for i in range(40)]
    stock = {product: i for i, product in enumerate(table)}
    got = pl.Series([1, 5]).gpu_udf.map(lambda n: table[n], engine="cpu")
    assert got.to_list() == [
        {"name": "1", "price": 0.5, "tags": ["a"]},
        {"name": "5", "price": 2.5, "tags": ["a", "b"]},
    ]
    cpu(lambda n: stock.get(dataclasses.replace(table[n], price=n % 4 / 2)), range(40))


def test_two_tables_of_one_class_keep_their_types():
    numbers, words = [Rule(i) for i in range(30)], [Rule(str(i)) for i in range(30)]
    cpu(lambda n: {"n": numbers[n].limit + 1, "s": words[n].limit + "!"}, range(30))


def test_few_objects_may_hold_what_must_be_constant():
    fields = [Rule(name) for name in ["unit", "twice"] * 6]
    cpu(lambda n: "".join(str(getattr(Rule(n), field.limit)) for field in fields), range(3))


def test_functions_are_grouped_by_their_code(engine):
    def above(limit):
        return lambda n, step=limit % 3: n + step > limit

    tests = [above(i) for i in range(300)] + [eval(f"lambda n: n == {i}") for i in range(30)]
    tests += [Rule(i).allows for i in range(30)] + [Strict(3).allows, bool]
    tests += [functools.partial(op.gt, i) for i in range(30)]
    table = [(test, lambda a, b, i=i: f"{a}{b}{i}") for i, test in enumerate(tests)]

    def f(n):
        return sum(test(n) for test, _ in table), table[n][1](n, "-")

    check(f, range(0, 390, 7), engine=engine)


class Constant:
    def __init__(self, value):
        self.value = value

    def evaluate(self, x):
        return self.value


class Variable:
    def evaluate(self, x):
        return x


def operation(name, combine):
    def evaluate(self, x):
        return combine(self.left.evaluate(x), self.right.evaluate(x)) % 1000

    return dataclasses.make_dataclass(name, ["left", "right"], namespace={"evaluate": evaluate})


OPERATIONS = [operation(f.__name__, f) for f in (op.add, op.sub, op.mul, op.xor, min, max)]


def test_a_tree_of_many_classes(engine):
    def tree(depth):
        if depth == 0:
            return random.choice([Variable(), Constant(random.randrange(9))])
        return random.choice(OPERATIONS)(tree(depth - 1), tree(random.randrange(depth)))

    random.seed(0)
    root = tree(14)
    check(lambda x: root.evaluate(x), range(20), engine=engine)


def test_a_tree_of_closures():
    def both(a, b):
        return lambda n: a(n) and b(n)

    def either(a, b):
        return lambda n: a(n) or b(n)

    def tree(depth):
        if depth == 0:
            return (lambda k: lambda n: n % k > 0)(random.randrange(2, 5))
        return random.choice([both, either])(tree(depth - 1), tree(depth - 1))

    random.seed(0)
    forest = [tree(4) for _ in range(40)]
    cpu(lambda n: sum(test(n) for test in forest), range(40))


@pytest.mark.parametrize("make", [types.SimpleNamespace, dict], ids=["objects", "dicts"])
def test_a_decision_tree(make):
    def tree(low, high):
        if high - low < 2:
            return make(label=f"leaf {low}", low=None)
        middle = (low + high) // 2
        return make(at=middle / 2, low=tree(low, middle), high=tree(middle, high))

    root, get = tree(0, 700), op.getitem if make is dict else getattr

    def descend(node, x):
        if get(node, "low") is None:
            return get(node, "label")
        return (
            descend(get(node, "low"), x) if x < get(node, "at") else descend(get(node, "high"), x)
        )

    def walk(x):
        node = root
        while get(node, "low") is not None:
            node = get(node, "low") if x < get(node, "at") else get(node, "high")
        return get(node, "label")

    cpu(walk, range(0, 350, 9))
    cpu(lambda x: descend(root, x), range(0, 350, 9))


WORDS = ["a", "an", "and", "ant", "bee", "x" * 300, "zoë"]


def test_a_trie_of_dicts(engine):
    root = {}
    for word in WORDS:
        node = root
        for letter in word:
            node = node.setdefault(letter, {"root": root})
        node["word"] = word.upper()

    def longest(text):
        node, found = root, None
        for letter in text:
            if letter not in node:
                node = node.get("root", root)
                continue
            node = node[letter]
            found = node.get("word", found)
        return found

    texts = [*WORDS, "anteater", "be", "b-and", "", "x" * 299]
    check(longest, texts, engine=engine)
    root["b"]["e"]["word"] = "BE"
    functools.reduce(op.getitem, "x" * 299, root)["word"] = "deep"
    check(longest, texts, engine=engine)


def test_a_trie_of_objects():
    class Node:
        def __init__(self):
            self.children, self.count = defaultdict(Node), 0

    root = Node()
    for word in WORDS:
        node = root
        for letter in word:
            node = node.children[letter]
            node.count += 1

    def sharing(text):
        node = root
        for letter in text:
            if (node := node.children.get(letter)) is None:
                return -1
        return node.count

    cpu(sharing, [*WORDS, "", "q", "anz"])


def test_a_shared_container_is_laid_out_once():
    shared = {str(i): i for i in range(3000)}
    table = [Rule(i, shared) for i in range(3000)]
    assert len(translate(lambda n: table[n].then[str(n)]).constants.data) < 2**20


def test_a_picked_object_cannot_be_changed():
    table = rules(30)

    def f(n):
        table[n].limit = n
        return table[n].limit

    with pytest.raises(gu.CompileError, match="did not make"):
        gu.compile(f, pl.Int64, engine="cpu")


def test_a_few_strings_in_a_large_table_can_be_constants():
    table = [Rule(("%Y", "%d.%m.", "%j")[i % 3]) for i in range(300)]
    cpu(lambda n: dt.date(2024, 2, n % 28 + 1).strftime(table[n].limit), range(0, 300, 7))


def test_a_trie_of_a_subclass_of_dict():
    class Node(dict):
        size = 0

    root = Node()
    for word in [*WORDS, *map(str, range(99))]:
        node = root
        for letter in word:
            node = node.setdefault(letter, Node())
        node.size = len(word)

    def longest(text):
        node, found = root, 0
        for letter in text:
            if letter not in node:
                break
            node = node.get(letter)
            found = len(node) + 100 * node.size
        return found

    cpu(longest, [*WORDS, "", "77", "ants"])


def test_a_closure_in_a_list_that_changes_is_not_called():
    def f(n):
        adders = [(lambda k: lambda: k)(i) for i in range(n)]
        return adders[0]()

    assert "kept in a list" in str(refusal(f))


def test_rules_whose_operands_suit_only_their_own_operators():
    operators = {">": op.gt, "==": op.eq, "in": lambda a, b: a in b}
    tests = [("n", ">", 3), ("s", "in", ("x", "y")), ("s", "==", "z"), ("n", ">", 0.5)]
    table = [types.SimpleNamespace(field=f, test=t, value=v) for f, t, v in tests * 70]

    def passed(row):
        return sum(operators[rule.test](row[rule.field], rule.value) for rule in table)

    cpu(passed, [{"n": 1, "s": "x"}, {"n": 4, "s": "z"}])


@sweep
def test_they_build(toolkit):
    table = rules(30)
    assert_builds(lambda n: table[n].allows(n) and table[n].then is table[0], pl.Int64)
