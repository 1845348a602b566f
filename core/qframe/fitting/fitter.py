"""Getting predictions for folds: from the cache where it has them, else from workers."""

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from itertools import islice, starmap

import numpy as np
from loky import cpu_count

from qframe.components.model import Model
from qframe.digest import digest
from qframe.errors import StrategyError
from qframe.fitting.blocks import gather
from qframe.fitting.cache import Cache
from qframe.fitting.fingerprint import fingerprint
from qframe.fitting.job import Answer, Job
from qframe.fitting.workers import Spares, Workers, local_workers
from qframe.folds import Fold, Splitter
from qframe.progress import Progress
from qframe.strategy import Strategy


@dataclass(frozen=True)
class Compute:
    """Where fits run. It never changes a result."""

    jobs: int | None = None
    """Local workers; one for each core by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler to use instead."""
    progress: Progress = field(default_factory=Progress)
    spares: Spares = field(default_factory=Spares, repr=False)
    """Runs that share a `Compute` share its worker processes."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise StrategyError(f"jobs must be at least 1, not {self.jobs}.")
        if self.scheduler and not find_spec("distributed"):
            raise StrategyError(
                '--scheduler needs Dask, which is missing. Run: pip install ".[dask]" '
                "in the qframe folder"
            )


def member_seeds(seed: int, fold: Fold, members: int) -> tuple[int, ...]:
    """Seeds that depend only on the strategy's seed, the fold's start and the member."""
    start = fold.start.item().toordinal()  # type: ignore[union-attr]
    states = (np.random.SeedSequence([seed, start, member]) for member in range(members))
    return tuple(int(state.generate_state(1)[0]) >> 1 for state in states)


class Fitter:
    """Answers requests to fit a model on a fold, and counts what had to be trained."""

    def __init__(self, strategy: Strategy, splitter: Splitter, compute: Compute) -> None:
        self.strategy, self.splitter, self.compute = strategy, splitter, compute
        self.table = splitter.samples.features
        self.cache = Cache()
        self.code = fingerprint(map(type, [strategy.model, strategy.label, *strategy.features]))
        self.trained = self.reused = 0

    def answers(self, requests: Sequence[tuple[Model, Fold]], stage: str) -> list[Answer]:
        """Out-of-sample predictions for each request, in order."""
        self.compute.progress.stage("Looking in the cache")
        known = [(self._keys(job), len(job.train)) for job in starmap(self._job, requests)]
        keys, sizes = zip(*known, strict=True)
        stored = [self.cache.get("predictions", key) for _, key in keys]
        answers = {i: pickle.loads(content) for i, content in enumerate(stored) if content}
        missing = [i for i in range(len(requests)) if i not in answers]
        missing.sort(key=lambda i: -sizes[i])  # so that no worker starts a long fit last
        self.reused += len(answers)

        def jobs() -> Iterator[tuple[int, Job]]:
            for i in missing:  # made one by one, as the rows of many folds take much memory
                job = replace(self._job(*requests[i]), fit=self.cache.get("fits", keys[i][0]))
                self.reused += job.fit is not None
                self.trained += job.fit is None
                yield i, job

        if missing:
            self.compute.progress.stage(stage, len(missing))
            with self._workers(requests[0][0], len(missing)) as workers:
                for i, (fit, answers[i]) in self._finish(workers, jobs()):
                    self.cache.put("fits", keys[i][0], fit)
                    self.cache.put("predictions", keys[i][1], pickle.dumps(answers[i]))
        if self.cache.failure:
            self.compute.progress.warn(f"Fits could not be cached: {self.cache.failure}")
        return [answers[i] for i in range(len(requests))]

    def _job(self, model: Model, fold: Fold) -> Job:
        split = self.splitter.split(fold, model.validation_share)
        labels = self.splitter.samples.labels.values
        return Job(
            name=f"fold from {fold.start}",
            model=model,
            seeds=member_seeds(self.strategy.seed, fold, model.members),
            task=self.strategy.label.task,
            train=split.train,
            labels=labels[split.train],
            validation=split.validation,
            validation_labels=labels[split.validation],
            test=split.test,
        )

    def _keys(self, job: Job) -> tuple[str, str]:
        """The fit's key and its predictions' key, from everything that each can depend on."""
        train, validation = gather(self.table, job.model.lookback, job.train, job.validation)
        rows = train, validation.rows, validation.time, job.labels, job.validation_labels
        fit = digest(self.code, job.model.as_table(), job.seeds, job.task, self.table.scales, rows)
        return fit, digest(fit, gather(self.table, job.model.lookback, job.test))

    @contextmanager
    def _workers(self, model: Model, jobs: int) -> Iterator[Workers]:
        compute = self.compute
        if compute.scheduler:
            from qframe.fitting.cluster import cluster_workers

            with cluster_workers(compute.scheduler, self.table, model) as workers:
                yield workers
            return
        size = 1 if model.uses_gpu else min(compute.jobs or cpu_count(), jobs)
        processes = compute.spares.take((model.framework, model.uses_gpu, self.code), size)
        with local_workers(self.table, processes) as workers:
            yield workers
        compute.spares.keep(processes)

    def _finish(
        self, workers: Workers, jobs: Iterator[tuple[int, Job]]
    ) -> Iterator[tuple[int, tuple[bytes, Answer]]]:
        running: dict[Future[tuple[bytes, Answer]], int] = {}
        finished = 0
        while True:
            for i, job in islice(jobs, max(2 * workers.size - len(running), 0)):
                running[workers.submit(job)] = i
            if not running:
                return
            done, _ = wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield running.pop(future), future.result()  # failures last, to keep the others
            finished += len(done)
            self.compute.progress.advance(finished + workers.progress())
