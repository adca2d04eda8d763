"""Arguments beside a star of varying length keep their own types."""

import collections
import math

from tests.helpers import check

Place = collections.namedtuple("Place", "name x y")


def label(name, x, y, scale=1.0):
    return f"{name.upper()} {math.hypot(x, y) * scale:.2f}"


def tagged(x, y, tag, *, end="."):
    return f"{x + y}{tag.title()}{end}"


def test_arguments_around_a_star():
    def function(line):
        name, *rest = line.split(",")
        numbers = [float(each) for each in rest]
        place = Place(name, *numbers[:2])
        return {
            "x": place.x,
            "label": label(name, *map(float, rest)),
            "after": tagged(*numbers[:2], name, end="!"),
            "named": tagged(*numbers[:2], tag=name) + Place(*line.split(",")[:2], y=0).x,
            "either": label(*((name, 1.0, 2.0) if rest[2:] else (name, 3.0, 4.0))),
        }

    check(function, ["ab,1,2", "c,3,4,0.5", None])


def test_the_star_is_used_up_before_later_arguments():
    def three(a, b, c):
        return 100 * a + 10 * b + c

    def function(n):
        items = list(range(1, n))
        try:
            joined = three(*((7, *items) if n % 2 else (*items, 8)))
            return joined + 1000 * three(*items, items.pop())
        except TypeError:
            return -1

    check(function, [3, 2, 4, 3], reruns=2)


def test_functions_of_any_number_of_arguments():
    def function(line):
        numbers = [int(each) for each in line.split()]
        return {
            "max": max(0, *numbers, -1),
            "min": min(*numbers, 9, -9, key=abs),
            "hypot": math.hypot(*numbers),
            "gcd": math.gcd(*numbers),
            "lcm": math.lcm(*numbers),
        }

    check(function, ["", "-4", "6 -9 15", "0 3", "12 18 30 -42 66 7 1"])
    check(lambda line: max(*line.split()), ["ab cd", "xyz"], reruns=1)
