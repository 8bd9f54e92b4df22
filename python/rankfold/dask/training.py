"""One fit, as a task for each share. They run at the same time, and talk to each other."""

import concurrent.futures
import dataclasses
import itertools
import uuid
from collections.abc import Callable
from contextlib import closing
from types import SimpleNamespace
from typing import Any

import dask
import distributed

from rankfold import _core, _options
from rankfold._progress import progress_bar
from rankfold._warnings import warn_of_repeats, warn_of_unrated
from rankfold.dask import network
from rankfold.dask.partitions import Census, census_of, read
from rankfold.dask.shares import build, deal, on_cluster
from rankfold.models import ALS, SGD, ImplicitALS
from rankfold.ratings import data_of, rule_for

_TOPIC = "rankfold-epochs"
_MOST_ATTEMPTS = 5
_MOST_SHARES = 1024


def fit[Model: (SGD, ALS, ImplicitALS)](
    model: Model,
    train: Any,
    validation: Any = None,
    *,
    client: Any = None,
    shares: int | None = None,
    duplicates: str | None = None,
    **reading: Any,
) -> Model:
    """Fit a model on the workers, and return it. If a worker is lost, the fit starts again on the
    others and gives the same result. If it fails or is interrupted, the model stays as it was.

    The ratings stay on the workers, so the model is as one saved with ``ratings=False``.

    Parameters
    ----------
    model : SGD, ALS or ImplicitALS
        Its ``threads`` are for each worker; by default, as many as the worker has.
    train : Dask frame
    validation : Ratings or frame, optional
        As for ``model.fit``. It is not a Dask frame: every worker gets all of it.
    client : distributed.Client, optional
        By default the current one.
    shares : int, optional
        Into how many ranges of users the ratings are cut. By default one for each worker.
    duplicates, **reading
        The keywords of `Ratings`.
    """
    if type(model) not in (SGD, ALS, ImplicitALS):
        raise TypeError(f"a cluster fits SGD, ALS and ImplicitALS, not {model!r:.60}")
    if dask.is_dask_collection(validation):
        raise TypeError("validation must be small enough for one worker: compute it first")
    if shares is not None and not 1 <= _options.whole("shares", shares) <= _MOST_SHARES:
        raise ValueError(f"shares must be from 1 to {_MOST_SHARES}, not {shares}")
    client = client or distributed.default_client()
    job = _Job(client, dataclasses.replace(model))
    if validation is not None:
        job.validation = on_cluster(data_of(validation), client)
    title = type(model).__name__
    with closing(job), progress_bar(model.progress, title, model.epochs) as on_epoch:
        job.load(train, reading, duplicates, shares or len(job.workers()))
        fitted = job.run(on_epoch)
    return model._swap(lambda: fitted)


class _Job:
    def __init__(self, client: Any, options: SGD | ALS | ImplicitALS) -> None:
        self._client, self._options = client, options
        self._shares: list[distributed.Future[Any]] = []
        self.validation = None

    def close(self) -> None:
        """Frees the workers' memory, even if a traceback keeps this object."""
        self._client.cancel(self._shares)

    def workers(self) -> list[str]:
        self._client.wait_for_workers(1)
        return sorted(self._client.nthreads())

    def load(self, frame: Any, reading: dict[str, Any], duplicates: str | None, count: int) -> None:
        client, rule = self._client, rule_for(duplicates)
        batches = client.persist(read(frame, reading, client))
        (census,) = client.persist([census_of(batches)])
        unrated = client.compute(dask.delayed(_checked)(census).unrated, sync=True)
        parts = [client.compute(own) for own in deal(batches, census, count)]
        self._shares = [
            client.submit(
                _build, own, client.compute(census), rule, self._options.threads,
                workers=[worker], allow_other_workers=True, pure=False,
            )
            for own, worker in zip(parts, itertools.cycle(self.workers()))
        ]  # fmt: skip
        del batches, parts  # Dask frees each once it has been used.
        merged = sum(client.gather(client.map(_repeated_ratings, self._shares)))
        warn_of_unrated(unrated)
        if duplicates is None:
            warn_of_repeats(merged)

    def run(self, on_epoch: Callable[[Any], None] | None) -> _core.Model:
        for _ in range(_MOST_ATTEMPTS):
            try:
                return self._attempt(on_epoch)
            except network.CutOffError as error:
                last = error
        raise RuntimeError(
            f"a worker was lost in each of {_MOST_ATTEMPTS} attempts: they may be short of memory"
        ) from last

    def _attempt(self, on_epoch: Callable[[Any], None] | None) -> _core.Model:
        client, name = self._client, uuid.uuid4().hex
        distributed.wait(self._shares)
        addresses = list(itertools.islice(itertools.cycle(self.workers()), len(self._shares)))
        client.run(network.open_office, name, on_error="ignore")
        tasks = [
            client.submit(
                _fit_share, share, self._options, self.validation, name, addresses, k,
                workers=[addresses[k]], pure=False,
            )
            for k, share in enumerate(self._shares)
        ]  # fmt: skip
        # On a thread, since the tasks of a lost worker never end.
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            try:
                models = pool.submit(client.gather, tasks)
                while concurrent.futures.wait([models], network.POLL_SECONDS).not_done:
                    if lost := set(addresses) - client.nthreads().keys():
                        raise network.CutOffError(f"{min(lost)} is gone")
                    if on_epoch is not None:
                        self._report(on_epoch, name)
                model: _core.Model = models.result()[0]
            finally:
                client.cancel(tasks)
                client.run(network.close_office, name, on_error="ignore")
        if on_epoch is not None and model.history:
            on_epoch(model.history[-1])
        return model

    def _report(self, on_epoch: Callable[[Any], None], name: str) -> None:
        own = [event for _, event in self._client.get_events(_TOPIC) if event["fit"] == name]
        if own:
            on_epoch(SimpleNamespace(**own[-1]))


def _checked(census: Census) -> Census:
    rows = census.counts.sum()
    if rows == 0:
        raise ValueError("there are no ratings")
    if 0 < census.timed < rows:
        raise ValueError("some partitions have no times: pass time=False to do without times")
    return census


def _build(parts: Any, census: Census, rule: _core.Duplicates, threads: int | None) -> Any:
    return build(parts, census, rule, threads or distributed.get_worker().state.nthreads)


def _repeated_ratings(built: tuple[_core.Ratings, int]) -> int:
    share, merged = built
    return 0 if share.are_events else merged


def _fit_share(
    built: tuple[_core.Ratings, int],
    options: SGD | ALS | ImplicitALS,
    validation: _core.Ratings | None,
    name: str,
    addresses: list[str],
    member: int,
) -> _core.Model | None:
    distributed.secede()  # Or else members that share a worker could wait for each other's thread.
    worker, link = distributed.get_worker(), network.Link(name, addresses, member)
    threads = options.threads or max(worker.state.nthreads // addresses.count(worker.address), 1)

    def on_epoch(epoch: _core.Epoch) -> None:
        fields = {field: getattr(epoch, field) for field in dir(epoch) if field[0] != "_"}
        if member == 0:
            worker.log_event(_TOPIC, fields | {"fit": name})

    model = _core.fit_share(built[0], options._core_options(), link, validation, on_epoch, threads)
    return model if member == 0 else None
