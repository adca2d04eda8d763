"""What the programs share. Each takes a scale, and prints its pipeline's time and a digest."""

import hashlib
import json
import sys
import time


def digest(frames):
    """Whatever the order of the rows, and to nine digits."""

    def plain(value):
        if isinstance(value, float):
            return f"{value + 0.0:.9g}"
        if isinstance(value, dict):
            value = list(value.values())
        return [plain(v) for v in value] if isinstance(value, list | tuple) else str(value)

    rows = sorted(repr(plain(row)) for frame in frames for row in frame.iter_rows())
    return hashlib.sha256("\n".join(rows).encode()).hexdigest()


def main(make_data, pipeline):
    data = make_data(float(sys.argv[1]) if len(sys.argv) > 1 else 1.0)
    start = time.perf_counter()
    results = pipeline(data)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "digest": digest(results)}))
