"""How the package behaves as a guest in someone's process."""

import os
import sys

import pytest
from helpers import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's interfaces")


def test_import_loads_numpy_alone():
    code = "import sys, rankfold; print({'pyarrow', 'scipy', 'tqdm', 'pandas'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.parametrize(("setting", "most"), [("1", 1), ("1,4", 1), ("9999", os.cpu_count())])
def test_default_threads_heed_omp_num_threads(setting, most):
    code = "import rankfold as rf; print(rf.default_threads())"
    assert 1 <= int(run_python(code, OMP_NUM_THREADS=setting)) <= most


@linux_only
def test_default_threads_heed_the_affinity_mask():
    code = """
        import os, rankfold as rf
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(rf.default_threads())
    """
    assert run_python(code) == "1"


@linux_only
def test_small_jobs_start_no_threads():
    code = """
        import os, rankfold as rf
        from helpers import MODELS
        import rankfold._words  # Arrow starts a thread of its own.
        table = rf.datasets.generate(100, 50, 1000)
        before = len(os.listdir("/proc/self/task"))
        for model in MODELS:
            rf.evaluate(model(threads=8).fit(table), table)
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(code) == "0"


@linux_only
def test_a_child_forked_after_another_library_used_openmp_does_not_hang():
    code = """
        import ctypes, os, signal
        work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(work, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(60)
            import rankfold as rf
            rf.SGD(epochs=1, threads=2).fit(rf.datasets.generate(9000, 2000, 300_000))
            os._exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(code) == "7"


def test_exit_while_a_daemon_thread_is_fitting():
    code = """
        import threading, time, pandas, rankfold as rf
        table = rf.Ratings(rf.datasets.generate(9000, 2000, 300_000))
        threading.Thread(target=rf.SGD(epochs=10**6).fit, args=[table], daemon=True).start()
        time.sleep(0.3)
        print("leaving")
    """
    assert run_python(code) == "leaving"
