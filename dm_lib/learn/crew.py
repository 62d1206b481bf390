"""Training several learners at once, against the clock.

Every fit has one thread, and folds share the cores by running side by side. A few learners are under way
at a time, so that the cores stay busy while one of them makes its final fit.
"""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import Any

from dm_lib.core.errors import explain
from dm_lib.learn.bench import Bench
from dm_lib.learn.combinations import Combination
from dm_lib.learn.finish import Trained, finish
from dm_lib.learn.learner import Learner
from dm_lib.learn.tuning import tuned

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.1


class StoppedError(BaseException):
    """Not an Exception, so that no library on the way up takes it for its own failure."""


@dataclass
class Attempt:
    """A learner to train. It settles for what it has in time to finish `by` then."""

    learner: Learner
    why: str = ""
    tune: bool = False
    by: float = math.inf
    work: list[float] = field(default_factory=list)
    """The processor seconds of each piece done so far."""


@dataclass
class Crew:
    keep: Callable[[Trained], None]
    """Called on the thread that calls `run`, as each model is finished."""
    threads: int
    pool: ThreadPoolExecutor
    stop_at: float = math.inf
    """When fits are abandoned, once there is a model to show."""
    finished: list[Trained] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    abandoned: int = 0
    _stopped: Event = field(default_factory=Event)

    @property
    def models(self) -> list[Trained]:
        """Those that are finished, without the references."""
        return [each for each in self.finished if each.learner.group != "References"]

    def stop(self) -> None:
        self._stopped.set()

    def tick(self) -> None:
        if self._stopped.is_set() or (time.monotonic() > self.stop_at and self.models):
            raise StoppedError

    def run(self, bench: Bench, attempts: Iterable[Attempt], report: Callable[[str], None]) -> None:
        """Attempts are drawn one at a time, so each can be chosen in the light of what has finished."""
        waiting, lanes = iter(attempts), max(2, self.threads // 3)
        running: dict[Future[Trained], Attempt] = {}
        with ThreadPoolExecutor(lanes) as leaders:
            try:
                while True:
                    while len(running) < lanes and (attempt := next(waiting, None)):
                        running[leaders.submit(self._train, bench, attempt)] = attempt
                    if not running:
                        return
                    report(next(iter(running.values())).learner.label)
                    for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                        self._collect(future, running.pop(future))
            except BaseException:
                self.stop()
                raise

    def _collect(self, future: Future[Trained], attempt: Attempt) -> None:
        try:
            trained = future.result()
        except StoppedError:
            self.abandoned += 1
        except Exception as error:
            if not (reason := explain(error)):
                _log.exception("%s failed", attempt.learner.label)
            self.failures.append(attempt.learner.blamed(reason or "It met a fault, which the log describes."))
        else:
            self.keep(trained)
            self.finished.append(trained)

    def _train(self, bench: Bench, attempt: Attempt) -> Trained:
        def side_by_side(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            def timed(item: Any) -> Any:
                start = time.thread_time()
                try:
                    return work(item)
                finally:
                    attempt.work.append(time.thread_time() - start)

            return list(self.pool.map(timed, items))

        def hurried() -> bool:
            fits = len(bench.folds.parts)
            final_fits = (fits > 1) / max(1, fits - 1) + bool(bench.later) / fits
            return time.monotonic() + 1.2 * final_fits * sum(attempt.work) > attempt.by

        folds = replace(bench.folds, side_by_side=side_by_side, hurried=hurried)
        found = tuned(attempt.learner, folds) if attempt.tune else folds.validated(attempt.learner)
        members = found.learner.members if isinstance(found.learner, Combination) else ()
        reused = sum(each.seconds for each in self.finished if each.learner in members)
        trained: Trained = side_by_side(partial(finish, bench), [found])[0]
        return replace(
            trained, why=f"{attempt.why} {trained.why}".strip(), seconds=sum(attempt.work) + reused
        )


@contextmanager
def crew(threads: int, keep: Callable[[Trained], None] = lambda _: None) -> Iterator[Crew]:
    # Loaded first, so that the limit below reaches them, and no learner is charged for the wait.
    import sklearn.linear_model  # noqa: F401
    from threadpoolctl import threadpool_limits

    def alone() -> None:
        threadpool_limits(1, "openmp")  # this one is set for each thread

    with threadpool_limits(1), ThreadPoolExecutor(threads, initializer=alone) as pool:
        team = Crew(keep, threads, pool)
        try:
            yield team
        finally:
            team.stop()
