"""Attribution, visits and the purchase funnel from raw page views."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlparse

import harness
import numpy as np
import polars as pl

FUNNEL = ["home", "search", "product", "cart", "checkout"]
IDLE = timedelta(minutes=30)
BOT = re.compile(r"bot|crawl|spider|curl|headless", re.IGNORECASE)
BROWSERS = [
    (name, re.compile(pattern))
    for name, pattern in [
        ("Edge", r"Edg/(\d+)"),
        ("Firefox", r"Firefox/(\d+)"),
        ("Chrome", r"Chrome/(\d+)"),
        ("Safari", r"Version/(\d+).*Safari"),
    ]
]
SYSTEMS = {
    "Windows NT": "Windows",
    "iPhone": "iOS",
    "Android": "Android",
    "Mac OS X": "macOS",
    "Linux": "Linux",
}
LINK = pl.Struct(
    {"page": pl.String, "source": pl.String, "medium": pl.String, "campaign": pl.String}
)
CLIENT = pl.Struct({"browser": pl.String, "major": pl.Int64, "os": pl.String, "is_bot": pl.Boolean})


def make_data(scale):
    rng, n = np.random.default_rng(1), int(400_000 * scale)
    pick = lambda values: pl.Series(values).gather(rng.integers(len(values), size=n))
    user = (rng.random(n) ** 2 * (n // 25)).astype(int)
    return (
        pl.DataFrame(
            {
                "user": user,
                "ts": (1_710_000_000 + user * 97 + rng.integers(40_000, size=n)) * 1000,
                "id": rng.integers(10**6, size=n),
                "path": pick(
                    [
                        "/",
                        "/",
                        "/search",
                        "/search/",
                        "/product/blue-shirt",
                        "/Product/caf%C3%A9-mug",
                        "/cart",
                        "/checkout/pay",
                        "/help",
                    ]
                ),
                "query": pick(
                    [
                        "",
                        "",
                        "&q=red+shoes",
                        "&gclid=Cj0KCQ",
                        "&utm_source=Newsletter&utm_medium=email&utm_campaign=spring%20sale",
                        "&utm_source=facebook&utm_medium=cpc&utm_campaign=retarget#top",
                    ]
                ),
                "ua": pick(
                    [
                        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",
                        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0.0.0 Safari/537.36 Edg/%d.0",
                        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_2 like Mac OS X) AppleWebKit/605.1.15 Version/%d.2 Mobile/15E148 Safari/604.1",
                        "Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 Chrome/%d.0.6099.144 Mobile Safari/537.36",
                        "Mozilla/5.0 (X11; Linux x86_64; rv:121.0) Gecko/20100101 Firefox/%d.0",
                        "ExampleBot/%d.1",
                        None,
                    ]
                ),
            }
        )
        .select(
            "user",
            pl.col("ts").cast(pl.Datetime("ms")),
            pl.col("ua").str.replace("%d", (pl.col("id") % 30 + 95).cast(pl.String)),
            url=pl.format("https://shop.example.com{}?sid={}{}", "path", "id", "query"),
        )
        .sort("user", "ts", "url", "ua")
    )


def parse_link(url):
    parts = urlparse(url)
    params = {key: values[0].strip().lower() for key, values in parse_qs(parts.query).items()}
    segments = [s for s in parts.path.lower().split("/") if s]
    source, medium = params.get("utm_source"), params.get("utm_medium")
    if source is None and "gclid" in params:
        source, medium = "google", "cpc"
    return {
        "page": segments[0] if segments else "home",
        "source": source,
        "medium": medium,
        "campaign": params.get("utm_campaign"),
    }


def parse_client(ua):
    info = {
        "browser": "Other",
        "major": None,
        "os": next((v for k, v in SYSTEMS.items() if k in ua), "Other"),
        "is_bot": bool(BOT.search(ua)),
    }
    for name, pattern in BROWSERS:
        if match := pattern.search(ua):
            info.update(browser=name, major=int(match.group(1)))
            break
    return info


def number_visits(views):
    """A visit ends after 30 idle minutes, at midnight, or when another campaign brings the user back."""
    visit, previous, campaign, numbers = 0, None, None, []
    for row in views.iter_rows(named=True):
        if (
            previous is None
            or row["ts"] - previous > IDLE
            or row["ts"].date() != previous.date()
            or (row["campaign"] and row["campaign"] != campaign)
        ):
            visit += 1
            campaign = row["campaign"]
        previous = row["ts"]
        numbers.append(visit)
    return views.with_columns(pl.Series("visit", numbers))


def funnel_depth(pages):
    depth = 0
    for page in pages:
        if depth < len(FUNNEL) and page == FUNNEL[depth]:
            depth += 1
    return depth


def last_touch(sources):
    known = [s for s in sources.to_list() if s is not None]
    return known[-1] if known else "direct"


def pipeline(views):
    views = (
        views.with_columns(
            link=pl.col("url").map_elements(parse_link, return_dtype=LINK),
            client=pl.col("ua").map_elements(parse_client, return_dtype=CLIENT),
        )
        .unnest("link", "client")
        .filter(~pl.col("is_bot").fill_null(False))
        .drop("url", "ua")
    )
    views = views.group_by("user").map_groups(number_visits)
    users = views.group_by("user").agg(
        visits=pl.col("visit").max(),
        newest_browser=pl.col("major").max(),
        systems=pl.col("os").n_unique(),
        depth=pl.col("page").map_batches(funnel_depth, return_dtype=pl.Int64, returns_scalar=True),
        channel=pl.col("source").map_batches(
            last_touch, return_dtype=pl.String, returns_scalar=True
        ),
    )
    return users, views.group_by("page", "medium", "campaign", "browser").len()


if __name__ == "__main__":
    harness.main(make_data, pipeline)
