"""`python -m polars_gpu_udf run` gives a script all that `python` does."""

import subprocess
import sys
import zipapp

import pytest

from tests.helpers import script

SCRIPT = """
import atexit, multiprocessing, os, pickle, sys, threading, time

class State: pass

def later():
    time.sleep(0.05)
    print(pickle.dumps(State()), sys.modules["__main__"].State is State)

if __name__ == "__main__":
    print(sorted(globals()), __file__, __package__, __doc__, type(__loader__), type(__builtins__))
    print(__spec__ and __spec__.name, sys.argv, sys.orig_argv[1:], sys.path[0])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(type(pool.apply(State)).__name__)
    os.chdir(os.sep)
    atexit.register(later), threading.Thread(target=later).start()
    raise ValueError("the end")
"""


def outcomes(folder, *arguments):
    for how in [], ["-m", "polars_gpu_udf", "run"]:
        options = script("") | {"args": [sys.executable, *how, *arguments], "cwd": folder}
        done = subprocess.run(**options, capture_output=True, timeout=120)
        yield done.returncode, done.stdout, done.stderr


def test_a_script(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    theirs, ours = outcomes(tmp_path, "job.py", "--report", "-x")
    assert ours == theirs and theirs[1].count("True") == 2


def test_a_zip_file(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "__main__.py").write_text(
        "import sys; sys.exit(f'{__file__} {sys.path[0]}')"
    )
    zipapp.create_archive(tmp_path / "job")
    theirs, ours = outcomes(tmp_path, "job.pyz")
    assert ours == theirs and theirs[0] == 1


@pytest.mark.parametrize(
    "source", [b"def f(:", "# coding: latin-1\nprint(ord('é'))".encode("latin-1")]
)
def test_what_python_makes_of_the_source(source, tmp_path):
    (tmp_path / "job.py").write_bytes(source)
    theirs, ours = outcomes(tmp_path, "job.py")
    assert ours == theirs
