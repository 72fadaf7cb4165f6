"""Work through a trial's jobs: in order, several at once, and within `max_spend`."""

import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from decimal import Decimal
from importlib import import_module
from pathlib import Path

from carrycost.agents.headless import BrokenRun, Ending
from carrycost.agents.registry import agent_of
from carrycost.display.figures import money, some
from carrycost.errors import InputError
from carrycost.files.atomic import write_file
from carrycost.history.history import PathName
from carrycost.replace.hook.program import PROGRAM
from carrycost.trials.arms import headless_of
from carrycost.trials.copies import discard, is_unchanged, make_copy, new_place, restore
from carrycost.trials.metering import RunMeter
from carrycost.trials.result import RunProgress, Stop
from carrycost.trials.state import Outcome, Run, Trial, TrialJob
from carrycost.trials.steps import RunStep, StoppedError, last_words

PAUSES = (5.0, 30.0)  # seconds before the second and the third try; a third fault ends the trial


class Runner:
    def __init__(
        self, trial: Trial, prices: PathName | None, progress: Callable[[RunProgress], None] | None
    ) -> None:
        self.stop: Stop | None = None  # once it is set, no run begins
        self._trial, self._options, self._prices = trial, trial.plan.options, prices
        self._progress, self._headless = progress, headless_of(self._options.agent)
        self._waiting = deque[TrialJob]()
        self._meters: dict[int, RunMeter] = {}  # of the clients that are running
        self._lock, self._is_cancelled = threading.RLock(), threading.Event()
        self._is_out_of_money = False

    def settle(self) -> None:
        """Finish what a killed trial left. A run whose client had ended is judged, not repeated."""
        jobs = {job.key: job for job in self._trial.jobs}
        for run in self._trial.runs:
            if run.outcome is None:
                self._step(run, "setup").ending()
                has_ended = self._step(run, "client").ending() and Path(run.copy).exists()
                if has_ended and run.key in jobs:
                    self._conclude(run, jobs[run.key])
                else:
                    Path(run.copy).mkdir(parents=True, exist_ok=True)  # its logs are found by it
                    self._meter(run).finish(None)
                    self._end(run, jobs.get(run.key), "stopped", "the trial was ended")
            discard(Path(run.copy))
        if not self._is_out_of_money:  # a login may have been mended since, but a price was not
            self.stop = None

    def run(self) -> None:
        """Return or raise only when every process of every run has ended."""
        self._waiting.extend(self._trial.waiting())
        if self._waiting:
            import_module("genai_prices.data")  # or the first look at a run's cost would be late
        with ThreadPoolExecutor(self._options.parallel) as pool:
            try:
                busy = {pool.submit(self._work) for _ in range(self._options.parallel)}
                while busy:  # without a timeout, Windows would not see Ctrl-C
                    done, busy = wait(busy, 0.5, FIRST_EXCEPTION)
                    for worker in done:
                        worker.result()
            finally:
                self._is_cancelled.set()

    def _work(self) -> None:
        faults = 0
        while begun := self._begin():
            run, job = begun
            try:
                self._try(run, job)
            except StoppedError:
                if not self._step(run, "client").ending():  # else a resume judges it
                    self._end(run, job, "stopped", "the trial was ended")
            faults = faults + 1 if run.outcome == "broken" else 0
            if faults > len(PAUSES):
                self._halt("broken", f"{faults} tries in a row broke: {run.note}")
            elif faults:
                self._waiting.appendleft(job)
                self._is_cancelled.wait(0 if self.stop else PAUSES[faults - 1])

    def _begin(self) -> tuple[Run, TrialJob] | None:
        """A run that would probably be cut off by `max_spend` is not begun."""
        with self._lock:
            trial = self._trial
            if self.stop or self._is_cancelled.is_set() or not self._waiting:
                return None
            costs = [run.cost for run in trial.runs if run.is_judged]
            usual = sum(costs, Decimal(0)) / max(1, len(costs))
            to_come = [usual - min(usual, run.cost) for run in trial.runs if run.outcome is None]
            left = self._options.max_spend - trial.spent - sum(to_come)
            if left <= 0 or left < usual:
                if not to_come:
                    self._halt_for_money()
                return None
            job, number = self._waiting.popleft(), max([0, *(r.number for r in trial.runs)]) + 1
            copy = str(new_place(trial.repository))
            run = Run(number=number, key=job.key, copy=copy, began=time.time())
            trial.runs.append(run)
            trial.save(run)
            return run, job

    def _try(self, run: Run, job: TrialJob) -> None:
        try:
            self._prepare(run, job)
            self._start_client(run, job)
        except (InputError, OSError) as error:
            self._end(run, job, "broken", str(error))
        else:
            self._conclude(run, job)

    def _prepare(self, run: Run, job: TrialJob) -> None:
        repository, copy, task = self._trial.repository, Path(run.copy), job.task
        make_copy(repository, task.commit, copy)
        files = agent_of(self._options.agent).settings_files
        own, copied = (files(str(folder)).get("local") for folder in (repository, copy))
        if own and copied and Path(own).is_file():  # the user's, though in no commit
            Path(copied).unlink(missing_ok=True)
            write_file(copied, Path(own).read_bytes(), sync=False)
        if task.setup and (ending := self._shell(run, job, "setup", task.setup)).code != 0:
            raise InputError(f"the set-up of task {task.id} failed: {last_words(ending)}")

    def _start_client(self, run: Run, job: TrialJob) -> None:
        folder, copy, options = self._trial.folder_of(run), Path(run.copy), self._options
        (given := copy.parent / ".carrycost-arm").mkdir()  # no path to the trial's own folder
        for control in job.arm.controls.values():
            files = control.files([sys.executable, "-P", "-m", PROGRAM]) if control.files else {}
            for name, text in files.items():
                write_file(given / name, text.encode(), sync=False)
        launch = self._headless.launch(job.arm.settings, copy, given)
        allowed = self._headless.permissions["all" if options.skip_permissions else "edit"]
        program = agent_of(options.agent).program
        write_file(prompt := folder / "prompt.txt", job.task.prompt.encode(), sync=False)
        meter = self._meters[run.number] = self._meter(run)
        try:
            self._step(run, "client").run(
                [shutil.which(program) or program, *launch.arguments, *allowed, *options.arguments],
                copy,
                job.task.minutes or 0,
                must_stop=lambda: self._must_stop(meter),
                stdin=prompt,
                variables=launch.variables,
            )
        finally:
            del self._meters[run.number]
            meter.finish(None)
            self._trial.save(run)

    def _must_stop(self, meter: RunMeter) -> bool:
        """A request is logged after it is paid for, so stop while each client can afford one."""
        meter.look()
        coming = sum(one.last_request for one in list(self._meters.values()))
        if meter.unpriced:
            self._halt_for_price(meter)
        elif self._trial.spent + coming > self._options.max_spend:
            self._halt_for_money()
        return self._is_out_of_money or self._is_cancelled.is_set()

    def _conclude(self, run: Run, job: TrialJob) -> None:
        ending, meter = self._step(run, "client").ending(), self._meter(run)
        assert ending
        meter.finish(ending)
        if fault := self._fault(run, ending):
            if fault.needs_login:
                title = agent_of(self._options.agent).title
                self._halt("broken", f"{title} is not logged in: {fault.message}")
            self._end(run, job, "broken", fault.message)
        elif meter.unpriced:
            self._halt_for_price(meter)  # a resume that has the rates judges it
        elif ending.code is None:
            self._end(run, job, "rejected", "the agent ran out of time")
        else:
            self._check(run, job)

    def _fault(self, run: Run, ending: Ending) -> BrokenRun | None:
        fault = self._headless.fault(ending)
        if fault or any(attempt.output is not None for attempt in run.attempts):
            return fault
        return BrokenRun(
            "the client logged no answer from its model, so the run's cost is not known"
        )

    def _check(self, run: Run, job: TrialJob) -> None:
        task, is_idle = job.task, is_unchanged(Path(run.copy), job.task.commit)
        if not (ending := self._step(run, "check").ending()):
            source = task.restore_from or task.commit
            try:
                restore(self._trial.repository, source, task.restore or (), Path(run.copy))
                ending = self._shell(run, job, "check", task.check)
            except (InputError, OSError) as error:
                self._end(run, job, "broken", str(error))
                return
        if ending.code == 0:
            if is_idle:
                run.warnings.append(
                    f"task {task.id} was accepted though the agent changed no file, so its check "
                    "favours an arm that gives up"
                )
            self._end(run, job, "accepted", "")
        else:
            self._end(run, job, "rejected", f"the check failed: {last_words(ending)}")

    def _shell(self, run: Run, job: TrialJob, name: str, command: str) -> Ending:
        step, minutes = self._step(run, name), job.task.minutes or 0
        return step.run(command, Path(run.copy), minutes, must_stop=self._is_cancelled.is_set)

    def _end(self, run: Run, job: TrialJob | None, outcome: Outcome, note: str) -> None:
        trial = self._trial
        with self._lock:
            run.outcome, run.note = outcome, note
            trial.save(run)
            if self._progress and job:
                self._progress(RunProgress.of(trial, job, run))
        discard(Path(run.copy))

    def _step(self, run: Run, name: str) -> RunStep:
        return RunStep(self._trial.folder_of(run) / name)

    def _meter(self, run: Run) -> RunMeter:
        return RunMeter(run, self._options.agent, self._prices)

    def _halt(self, cause: str, message: str) -> None:
        self.stop = self.stop or Stop(cause=cause, message=message)

    def _halt_for_money(self) -> None:
        self._is_out_of_money = True
        limit = money(self._options.max_spend)
        self._halt("max_spend", f"more would pass max_spend, {limit}; raise it to go on")

    def _halt_for_price(self, meter: RunMeter) -> None:
        self._is_out_of_money = True
        remedy = "give the rates in a file passed with --prices"
        self._halt(
            "broken", f"{some(meter.unpriced)} has no price, and max_spend needs it; {remedy}"
        )
