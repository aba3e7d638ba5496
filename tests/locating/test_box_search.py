"""Branch and bound, and the scan behind it, against every box of small maps."""

from itertools import combinations, product

import numpy as np
import pytest

from fallwatch.models.box_search import ANY_SHAPE, BoxSearch
from fallwatch.models.locating_spec import Shape

MAPS = {
    "noise": lambda random, size: random.normal(0, 1, size),
    "mostly negative": lambda random, size: random.normal(-1, 1, size),
    "all negative": lambda random, size: -random.uniform(0.1, 1, size),
    "all positive": lambda random, size: random.uniform(0.1, 1, size),
    "sparse, with ties": lambda random, size: random.choice([-1.0, 0, 0, 0, 0, 1], size),
    "zeros": lambda random, size: np.zeros(size),
    "wild": lambda random, size: random.choice([-1e300, 1e-300, 1e300], size),
}


def allowed(width, height, shape):
    narrowest, widest = int(height * shape.narrowest), np.ceil(height * shape.widest)
    return height >= shape.lowest and narrowest <= width <= widest


def exhaustive(cells, shape):
    spans = (combinations(range(side + 1), 2) for side in cells.shape)
    sums = (
        cells[top:bottom, left:right].sum()
        for (top, bottom), (left, right) in product(*spans)
        if allowed(right - left, bottom - top, shape)
    )
    return max([0, *sums])


@pytest.mark.parametrize("kind", MAPS)
@pytest.mark.parametrize("shape", [ANY_SHAPE, Shape(2, 1.5, 2.5), Shape(4, 0.3, 0.3)], ids=str)
def test_each_search_finds_the_best_box(kind, shape):
    random = np.random.default_rng(0)
    for size in [(0, 0), (0, 5), (5, 0), (1, 1), *random.integers(1, 13, (15, 2))]:
        search = BoxSearch(MAPS[kind](random, tuple(size)), shape)
        wanted = exhaustive(search.cells, shape)
        for best in (search.best(budget=10**5), search.scanned()):
            assert (best.total if best else 0) == wanted
            if best:
                left, top, right, bottom = best.box
                assert search.cells[top:bottom, left:right].sum() == wanted
                assert allowed(right - left, bottom - top, shape)
        assert search.splits >= 0


def test_past_its_budget_it_scans_and_is_still_exact():
    search = BoxSearch(np.random.default_rng(0).normal(0, 1, (40, 50)))
    unhurried = search.best(budget=10**6)
    needed = search.splits
    assert search.best(needed) == unhurried
    assert search.splits == needed
    for budget in (0, 1, needed - 1):
        assert search.best(budget).total == unhurried.total
        assert search.splits == -1


def test_a_blank_area_round_an_object_takes_few_splits():
    values = np.zeros((300, 400))
    values[100:140, 200:300] = 1
    search = BoxSearch(values)
    assert search.best().total == search.cells.sum()
    assert 0 < search.splits < 100


def test_rounding_keeps_the_sum_of_the_floats():
    values = np.random.default_rng(0).normal(-0.5, 1, (200, 300))
    values[50:90, 100:200] += 1.5
    left, top, right, bottom = BoxSearch(values).best().box
    assert values[top:bottom, left:right].sum() >= values[50:90, 100:200].sum()
