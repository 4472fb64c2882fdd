"""Amounts as Kubernetes writes them."""

import pytest

from plugins.module_utils.cluster.quantities import quantity
from plugins.module_utils.rules.quantities import show


@pytest.mark.parametrize(("text", "amount"), [("500m", 0.5), ("2Gi", 2 << 30), ("1.5k", 1500), ("1e3", 1000), (4, 4)])
def test_a_quantity_is_read_as_a_float(text, amount):
    assert (quantity(text), type(quantity(text))) == (amount, float)


@pytest.mark.parametrize("text", ["", "lots", "5GB", "1ki", "NaN", "sNaN", "Infinity", "1e999999Ei", None, ["1"]])
def test_a_value_that_is_no_amount_counts_as_zero(text):
    assert quantity(text) == 0


def test_a_small_size_is_not_shown_as_nothing():
    assert [show(size) for size in (300 << 10, 5 << 20, 3 << 29)] == ["300 KiB", "5 MiB", "1.5 GiB"]
