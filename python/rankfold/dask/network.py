"""Messages between the members of a fit, over the workers' own connections."""

import asyncio
import concurrent.futures
import queue
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from distributed import get_worker
from distributed.protocol import to_serialize
from numpy.typing import NDArray

type _Message = NDArray[np.uint8]

POLL_SECONDS = 0.1


class CutOffError(Exception):
    """A member cannot be reached, or the fit has been called off."""


class Office:
    """What a process keeps for one fit."""

    def __init__(self) -> None:
        self.boxes: dict[tuple[int, int], queue.SimpleQueue[_Message]] = {}  # By sender, receiver.

    def box(self, sender: int, receiver: int) -> queue.SimpleQueue[_Message]:
        return self.boxes.setdefault((sender, receiver), queue.SimpleQueue())


_offices: dict[str, Office] = {}


def open_office(fit: str, dask_worker: Any) -> None:
    _offices.setdefault(fit, Office())
    dask_worker.handlers["rankfold_deliver"] = _deliver


def close_office(fit: str) -> None:
    _offices.pop(fit, None)


def office_of(fit: str) -> Office:
    try:
        return _offices[fit]
    except KeyError:
        raise CutOffError from None


def _deliver(fit: str, sender: int, receiver: int, message: _Message) -> None:
    office_of(fit).box(sender, receiver).put(message)


class Link:
    """The core's ``Network``, for the task that is running. Member k is at ``addresses[k]``."""

    def __init__(self, fit: str, addresses: list[str], member: int) -> None:
        self.members, self.member = len(addresses), member
        self._fit, self._addresses = fit, addresses
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]

    def send(self, to: int, message: _Message) -> None:
        if self._addresses[to] == self._worker.address:
            return _deliver(self._fit, self.member, to, message)
        call = self._worker.rpc(self._addresses[to]).rankfold_deliver(
            fit=self._fit, sender=self.member, receiver=to, message=to_serialize(message)
        )
        sent = asyncio.run_coroutine_threadsafe(call, self._worker.loop.asyncio_loop)
        try:
            self._wait(lambda: sent.result(POLL_SECONDS))
        except OSError as error:
            raise CutOffError(
                f"{self._worker.address} cannot reach {self._addresses[to]}"
            ) from error
        finally:
            sent.cancel()

    def receive(self, sender: int) -> _Message:
        return self._wait(
            lambda: office_of(self._fit).box(sender, self.member).get(timeout=POLL_SECONDS)
        )

    def _wait[T](self, attempt: Callable[[], T]) -> T:
        """Dask marks the task when the client cancels it, or goes away."""
        while self._task.state != "cancelled":
            with suppress(queue.Empty, concurrent.futures.TimeoutError):
                return attempt()
        close_office(self._fit)
        raise CutOffError
