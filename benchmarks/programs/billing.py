"""A month's invoices: check the accounts, price each line in decimals, and age what is unpaid."""

import enum
import functools
import json
import logging
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_HALF_EVEN, Decimal

import harness
import numpy as np
import polars as pl

log = logging.getLogger("billing")
log.addHandler(logging.NullHandler())

CENT, MONEY, TODAY = Decimal("0.01"), pl.Decimal(18, 2), date(2025, 3, 31)
VAT = {"DE": Decimal("0.19"), "FR": Decimal("0.20"), "NL": Decimal("0.21"), "CH": Decimal("0.081")}
HOLIDAYS = {date(2024, 12, 25), date(2024, 12, 26), date(2025, 1, 1), date(2025, 4, 18)}
EXEMPT = {"charity", "embassy", "export", "school"}


class Standing(enum.Enum):
    CURRENT = 0
    LATE = 30
    DOUBTFUL = 90


@dataclass(frozen=True)
class Product:
    unit_price: Decimal
    tiers: tuple  # of a quantity, and the discount from there on


TIERS = ((10, Decimal("0.03")), (100, Decimal("0.08")), (500, Decimal("0.15")))
CATALOGUE = {f"SKU-{i:04d}": Product(Decimal(199 + i * 37) / 100, TIERS) for i in range(2000)}


def make_data(scale):
    rng, n = np.random.default_rng(7), int(200_000 * scale)
    pick = lambda values: pl.Series(values).gather(rng.integers(len(values), size=n))
    lines = pl.DataFrame(
        {
            "customer": rng.integers(max(1, n // 40), size=n),
            "sku": pick(list(CATALOGUE)),
            "quantity": rng.geometric(0.02, n),
            "country": pick([*VAT, "DE", "DE"]),
            "kind": pick(["retail"] * 6 + ["trade", "school", "export"]),
            "terms": pick([10, 20, 30]),
            "days": rng.integers(0, 200, n),
            "account": rng.integers(10**17, 10**18, n),
        }
    )
    return lines.with_columns(
        issued=pl.lit(TODAY) - pl.duration(days="days"),
        iban=pl.format("{}{} {}", "country", pl.col("account") % 89 + 10, "account"),
        details=pl.format('{{"kind": "{}", "terms": {}, "tags": ["q1"]}}', "kind", "terms"),
    ).drop("days", "account", "kind", "terms")


def is_valid_iban(raw):
    iban = raw.replace(" ", "").upper()
    digits = "".join(str(int(c, 36)) for c in iban[4:] + iban[:4])
    return functools.reduce(lambda rest, digit: (rest * 10 + int(digit)) % 97, digits, 0) == 1


def read_details(text):
    details = json.loads(text)
    return {"kind": details["kind"], "terms": details.get("terms", 30)}


def price(line):
    product = CATALOGUE[line["sku"]]
    discount = Decimal(0)
    for least, rate in product.tiers:
        if line["quantity"] >= least:
            discount = rate
    if line["quantity"] > 600:
        log.warning("an unusually large order of %s", line["sku"])
    net = (product.unit_price * line["quantity"] * (1 - discount)).quantize(CENT, ROUND_HALF_EVEN)
    tax = Decimal(0) if line["kind"] in EXEMPT else net * VAT[line["country"]]
    return net + tax.quantize(CENT, ROUND_HALF_EVEN)


def due_date(invoice):
    day, left = invoice["issued"], invoice["terms"]
    while left:
        day += timedelta(days=1)
        left -= day.weekday() < 5 and day not in HOLIDAYS
    return day


def standing(due):
    late = (TODAY - due).days
    return next((s for s in reversed(Standing) if late >= s.value), Standing.CURRENT).name.lower()


def pipeline(lines):
    details = pl.Struct({"kind": pl.String, "terms": pl.Int64})
    priced = (
        lines.lazy()
        .with_columns(
            pl.col("details").map_elements(read_details, details),
            payable=pl.col("iban").map_elements(is_valid_iban, pl.Boolean),
        )
        .unnest("details")
        .with_columns(
            gross=pl.struct("sku", "quantity", "country", "kind").map_elements(price, MONEY),
            due=pl.struct("issued", "terms").map_elements(due_date, pl.Date),
        )
        .with_columns(standing=pl.col("due").map_elements(standing, pl.String))
        .collect()
    )
    totals = priced.group_by("customer", "standing").agg(pl.col("gross", "payable").sum())
    labels = totals.map_rows(lambda row: f"{row[0]:06d}/{row[1][:3].upper()} {row[2]:>12,.2f}")
    return totals, labels


if __name__ == "__main__":
    harness.main(make_data, pipeline)
