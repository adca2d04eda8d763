"""Trip features from noisy GPS pings: smoothing, geohash cells, tariff zones and stops."""

import math

import harness
import numpy as np
import polars as pl

BASE32 = "0123456789bcdefghjkmnpqrstuvwxyz"


class Zone:
    def __init__(self, name, ring, tariff):
        self.name, self.ring, self.tariff = name, ring, tariff
        lons, lats = zip(*ring)
        self.bounds = (min(lons), min(lats), max(lons), max(lats))

    def contains(self, lon, lat):
        west, south, east, north = self.bounds
        if not (west <= lon <= east and south <= lat <= north):
            return False
        inside = False
        for (x1, y1), (x2, y2) in zip(self.ring, self.ring[1:] + self.ring[:1]):
            if (y1 > lat) != (y2 > lat) and lon < x1 + (lat - y1) * (x2 - x1) / (y2 - y1):
                inside = not inside
        return inside


def make_data(scale):
    rng, zones = np.random.default_rng(5), []
    for i in range(80):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(8, 40)))
        radii = rng.uniform(0.015, 0.03, len(angles))
        lons, lats = (
            13.2 + i % 10 * 0.04 + radii * np.cos(angles),
            52.38 + i // 10 * 0.04 + radii * np.sin(angles),
        )
        zones.append(
            Zone(
                f"zone-{i:02d}",
                list(zip(lons.tolist(), lats.tolist())),
                round(rng.uniform(0.8, 2.5), 2),
            )
        )
    trips = max(1, int(4000 * scale))
    trip = np.repeat(np.arange(trips), rng.integers(20, 200, trips))
    n = len(trip)
    steps = pl.DataFrame(
        {
            "trip": trip,
            "dt": rng.integers(2, 15, n),
            "accuracy": rng.gamma(2, 5, n) + 3,
            "dx": rng.normal(1e-4, 5e-4, n),
            "dy": rng.normal(0, 3e-4, n),
            "x": rng.uniform(13.2, 13.56, trips)[trip],
            "y": rng.uniform(52.38, 52.66, trips)[trip],
        }
    )
    total = lambda name: pl.col(name).cum_sum().over("trip")
    return steps.select(
        "trip",
        "accuracy",
        t=total("dt"),
        lon=total("dx") + pl.col("x"),
        lat=total("dy") + pl.col("y"),
    ), zones


def haversine(lat1, lon1, lat2, lon2):
    lat1, lon1, lat2, lon2 = map(math.radians, (lat1, lon1, lat2, lon2))
    a = (
        math.sin((lat2 - lat1) / 2) ** 2
        + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * 6_371_000 * math.asin(math.sqrt(a))


def geohash(lat, lon, precision=7):
    ranges, bits = [[-180.0, 180.0], [-90.0, 90.0]], 0
    for i in range(5 * precision):
        interval, value = ranges[i % 2], (lon, lat)[i % 2]
        middle = (interval[0] + interval[1]) / 2
        if value >= middle:
            bits, interval[0] = bits << 1 | 1, middle
        else:
            bits, interval[1] = bits << 1, middle
    return "".join(BASE32[bits >> shift & 31] for shift in range(5 * precision - 5, -1, -5))


def smooth(trip):
    """A Kalman filter that trusts each ping according to its reported accuracy."""
    trip = trip.sort("t")
    t, accuracy = trip["t"].to_numpy(), trip["accuracy"].to_numpy()
    lat, lon = trip["lat"].to_numpy().copy(), trip["lon"].to_numpy().copy()
    metres, variance = np.zeros(len(trip)), accuracy[0] ** 2
    for i in range(1, len(trip)):
        variance += 9.0 * (t[i] - t[i - 1])
        gain = variance / (variance + accuracy[i] ** 2)
        lat[i] = lat[i - 1] + gain * (lat[i] - lat[i - 1])
        lon[i] = lon[i - 1] + gain * (lon[i] - lon[i - 1])
        variance *= 1 - gain
        metres[i] = haversine(lat[i - 1], lon[i - 1], lat[i], lon[i])
    return trip.with_columns(lat=lat, lon=lon, metres=metres)


def count_stops(columns):
    stops, standing, previous = 0, 0, 0
    for t, metres in zip(*columns):
        before, standing = standing, standing + t - previous if metres < 1.5 * (t - previous) else 0
        stops += before < 20 <= standing
        previous = t
    return stops


def pipeline(data):
    pings, zones = data

    def locate(point):
        for zone in zones:
            if zone.contains(point["lon"], point["lat"]):
                return {"zone": zone.name, "tariff": zone.tariff}
        return {"zone": None, "tariff": 1.0}

    pings = (
        pings.group_by("trip")
        .map_groups(smooth)
        .with_columns(
            cell=pl.struct("lat", "lon").map_elements(
                lambda p: geohash(p["lat"], p["lon"]), return_dtype=pl.String
            ),
            place=pl.struct("lat", "lon").map_elements(
                locate, return_dtype=pl.Struct({"zone": pl.String, "tariff": pl.Float64})
            ),
        )
        .unnest("place")
    )
    return [
        pings.group_by("trip").agg(
            km=pl.col("metres").sum() / 1000,
            fare=(pl.col("metres") * pl.col("tariff")).sum() / 1000,
            origin=pl.col("cell").first(),
            cells=pl.col("cell").n_unique(),
            zones=pl.col("zone").unique(maintain_order=True),
            stops=pl.map_groups(
                ["t", "metres"], count_stops, return_dtype=pl.Int64, returns_scalar=True
            ),
        )
    ]


if __name__ == "__main__":
    harness.main(make_data, pipeline)
