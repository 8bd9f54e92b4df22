"""How the package behaves as a guest in someone's process."""

import dataclasses
import importlib.util
import os
import pickle

import joblib
import numpy as np
import pytest
from helpers import linux_only, posix_only, run_python, same_bits

import rankfold as rf

with_openmp = pytest.mark.skipif(not rf.uses_openmp(), reason="this build has no OpenMP")
OTHERS_WORK = {  # Each starts its own OpenMP threads.
    "sklearn": "from sklearn.cluster import KMeans; KMeans(4).fit(np.arange(3000.0)[:, None])",
    "torch": "import torch; torch.ones(10**6).exp().sum()",
}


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


@with_openmp
def test_binding_threads_to_cores_does_not_narrow_the_default():
    code = "import rankfold as rf; print(rf.default_threads())"
    assert run_python(code, OMP_PROC_BIND="true") == run_python(code)


@linux_only
def test_threads_that_cannot_start_are_done_without():
    code = """
        import resource, rankfold as rf
        from helpers import address_space, same_bits
        table = rf.Ratings(rf.datasets.generate(9000, 2000, 300_000))
        alone = rf.SGD(epochs=1, threads=1).fit(table)
        resource.setrlimit(resource.RLIMIT_AS, (address_space() + (200 << 20), -1))
        print(same_bits(rf.SGD(epochs=1, threads=1000).fit(table), alone))
    """
    assert run_python(code, MALLOC_ARENA_MAX="1") == "True"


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


@posix_only
@pytest.mark.parametrize("library", OTHERS_WORK)
@pytest.mark.parametrize("is_first", [True, False])
def test_beside_another_library_and_then_in_a_forked_child(library, is_first):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    code = f"""
        import os, signal, numpy as np
        {OTHERS_WORK[library] if is_first else ""}
        import rankfold as rf
        table = rf.Ratings(rf.datasets.generate(9000, 2000, 300_000))
        top = lambda: rf.SGD(epochs=2, threads=2).fit(table).recommend_all()
        before = top()
        {OTHERS_WORK[library]}
        assert top() == before
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(7 if top() == before and not rf.uses_openmp() else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(code) == "7"


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_in_joblibs_workers(backend, large):
    ratings, models = rf.Ratings(large), [rf.SGD(epochs=2, threads=2), rf.ALS(epochs=1)]
    expected = [pickle.loads(pickle.dumps(model)).fit(ratings) for model in models]
    work = joblib.Parallel(2, backend=backend, timeout=100)
    fitted = work(joblib.delayed(model.fit)(ratings) for model in models)
    assert all(map(same_bits, fitted, expected, strict=True))
    users = np.tile(large["user"], 2)  # joblib maps an array of this size, read-only.
    found = work(joblib.delayed(model.predict)(users, 3) for model in fitted)
    assert np.array_equal(found, [model.predict(users, 3) for model in expected])


def test_exit_while_a_daemon_thread_is_fitting():
    code = """
        import threading, time, pandas, rankfold as rf
        table = rf.Ratings(rf.datasets.generate(9000, 2000, 300_000))
        threading.Thread(target=rf.SGD(epochs=10**6).fit, args=[table], daemon=True).start()
        time.sleep(0.3)
        print("leaving")
    """
    assert run_python(code) == "leaving"


def test_files_are_written_and_read_at_exit(tmp_path):
    code = f"""
import atexit, rankfold as rf
def job(path={str(tmp_path / "r.csv")!r}):
    rf.write_table(rf.datasets.generate(5000, 1000, 200_000), path)
    print(len(rf.read_ratings(path)))
job()
atexit.register(job)
"""
    assert run_python(code).split() == ["200000"] * 2


def test_a_subclass_may_have_its_annotations_as_text():
    @dataclasses.dataclass(kw_only=True)
    class Small(rf.SGD):
        rank: "int" = 8  # noqa: UP037

    assert Small().fit(rf.datasets.generate(100, 50, 1000)).user_factors_.shape[1] == 8
