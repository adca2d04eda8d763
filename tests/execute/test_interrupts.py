"""Ctrl-C, beside other handlers of it and on other threads. `test_faults` has the plain cases."""

import concurrent.futures

import polars as pl

from polars_gpu_udf.execute.activity import Activity
from tests.helpers import output_of

PRESS = """
        import faulthandler, os, signal, threading, time
        from polars_gpu_udf.execute.native.library import runner
        signal.signal(signal.SIGINT, signal.default_int_handler)
        query = lambda: pl.Series([1]).gpu_udf.map(abs, pl.Int64, engine="python")
        def press():
            before = runner.gu_interrupts(False)
            try:
                signal.raise_signal(signal.SIGINT)
                time.sleep(0.5)
                return "lost"
            except KeyboardInterrupt:
                return runner.gu_interrupts(False) - before
"""


def test_a_library_may_borrow_the_handler_around_a_query():
    source = """
        query()
        for chain in (False, True) * 20:  # more often than the runner has entry points
            faulthandler.register(signal.SIGINT, open(os.devnull, "w"), chain=chain)
            query()
            if chain:
                print(press())
            faulthandler.unregister(signal.SIGINT)
            print(press())
    """
    assert output_of(PRESS + source).split() == ["1"] * 60


def test_a_handler_that_puts_itself_in_front_again_makes_no_circle():
    source = """
        import ctypes
        libc, Handler = ctypes.CDLL(None), ctypes.CFUNCTYPE(None, ctypes.c_int, *[ctypes.c_void_p] * 2)
        libc.signal.restype, calls = Handler, []
        theirs = Handler(lambda number, *_: calls.append(number) or previous(number, None, None))
        signal.signal(signal.SIGINT, lambda *_: calls.append("python"))
        for _ in range(2):
            query()
            previous = libc.signal(signal.SIGINT, theirs)
        query()
        press()
        print(*calls)
    """
    assert output_of(PRESS + source) == "2 python"


def test_a_query_on_another_thread_hears_it_after_a_new_handler():
    source = """
        def spin(n):
            started.set()
            while True:
                pass
        def work():
            try:
                pl.DataFrame({"n": [1]}).select(pl.col("n").gpu_udf.map(spin, pl.Int64, engine="python"))
            except KeyboardInterrupt:
                print("interrupted")
        started, thread = threading.Event(), threading.Thread(target=work, daemon=True)
        thread.start()
        started.wait()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for _ in range(100):  # until the monitor has looked
            time.sleep(0.1)
            if press():
                break
        thread.join(20)
    """
    assert output_of(PRESS + source) == "interrupted"


def test_only_a_series_call_on_a_thread_of_the_program_is_spared():
    def hears(on_series):
        return Activity("f", progress=False, on_series=on_series).hears_ctrl_c

    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert list(pool.map(hears, [False, True])) == [True, False]
    inside = pl.col("n").map_batches(lambda s: pl.Series([hears(True)]), pl.Boolean)
    assert hears(True) and pl.LazyFrame({"n": [1]}).select(inside).collect().item()


def test_a_series_call_on_another_thread_finishes():
    source = """
        def slow(n):
            started.set()
            for _ in range(50):
                time.sleep(0.01)
            return n
        work = lambda: print(pl.Series([7]).gpu_udf.map(slow, pl.Int64, engine="python").item())
        started, thread = threading.Event(), threading.Thread(target=work)
        thread.start()
        started.wait()
        press()
        thread.join()
    """
    assert output_of(PRESS + source) == "7"
