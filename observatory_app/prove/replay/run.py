"""Carries out a replay, a few turns at a time. Threads wait for the model, and only this one uses the database."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from queue import Empty, SimpleQueue

from observatory_app.models import Replay, ReplayedTurn, Turn
from observatory_app.prove.llm import transport
from observatory_app.prove.llm.config import ModelConfig, is_same_model
from observatory_app.prove.llm.endpoint import Endpoint
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.writing import Writer
from observatory_app.prove.measuring.calls import Calls
from observatory_app.prove.measuring.judging.judge import Judge, Way, calibrate
from observatory_app.prove.measuring.progress import Progress, Withdrawn
from observatory_app.prove.replay.cases import Case
from observatory_app.prove.replay.trials import Trial
from observatory_app.prove.replay.verdicts import Outcome, replay_turn
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text.display import counted
from observatory_app.turns.checks import Checks
from observatory_app.turns.fingerprints import fingerprint

CALLS_AT_ONCE = 4


class _Lane:
    """One connection to the endpoint, and the turn that it is working on."""

    def __init__(self, usual: Writer, editing: Writer, news: "SimpleQueue[_Lane]") -> None:
        self.usual, self.editing, self._news = usual, editing, news
        self.row_id, self.calls = 0, Calls({})
        self.outcome: Future[Outcome] = Future()
        # After each call it waits here to hear whether its replay and its turn are still wanted.
        self.may_go_on: SimpleQueue[bool] = SimpleQueue()

    def take(self, row: ReplayedTurn, case: Case, way: Way, pool: ThreadPoolExecutor) -> None:
        self.row_id, self.calls = row.pk, Calls(row.finished_calls, self._after_call)
        judge = Judge(way, self.usual, self.calls, case.record.turn.question_text)
        self.outcome = pool.submit(replay_turn, case, judge, self.editing)
        self.outcome.add_done_callback(lambda _: self._news.put(self))

    def _after_call(self, _: Calls) -> None:
        self._news.put(self)
        if not self.may_go_on.get():
            raise Withdrawn


class Run:
    def __init__(self, progress: Progress, replay: Replay, config: ModelConfig) -> None:
        self._progress, self._replay, self._config = progress, replay, config
        self._trial, self._notes = Trial.stored(replay.trial), set(replay.notes)
        self._is_over = threading.Event()
        self._waiting: dict[int, str] = {}
        # A lane comes here when it has finished a call or its turn.
        self._news: SimpleQueue[_Lane] = SimpleQueue()

    def carry_out(self) -> None:
        if self._replay.turns.filter(verdict="").exists():
            with transport.Transport(self._config, self._progress.tick) as connection:
                endpoint = Endpoint(connection)
                way, lanes = self._prepare(endpoint), self._calls_at_once(endpoint)
            with ExitStack() as stack:
                idle = [self._lane(stack, endpoint) for _ in range(lanes)]
                pool = stack.enter_context(ThreadPoolExecutor(lanes, "replay"))
                stack.callback(self._stop, list(idle))
                self._work(pool, idle, way)
        self._progress.write(state=Replay.State.DONE)

    def _prepare(self, endpoint: Endpoint) -> Way:
        replay, other, model = self._replay, self._trial.model, endpoint.identify()
        if replay.model not in ("", model):
            raise ModelError("MODEL_CHANGED", "The endpoint runs another model than before. Start a new replay.")
        if other and endpoint.is_llama and not is_same_model(other, model):
            raise ModelError("REFUSED", f"This llama.cpp server runs {model}, whatever model it is asked for.")
        Writer(endpoint).greet()
        if other:
            self._greet_other(Endpoint(endpoint.transport, other))
        way: Way = "meaning" if replay.compared_by == "meaning" else "wording"
        if not replay.compared_by:
            way = calibrate(Writer(endpoint), Calls({}))
        self._progress.write(model=model, compared_by=way)
        replay.model = model
        return way

    def _greet_other(self, endpoint: Endpoint) -> None:
        try:
            Writer(endpoint).greet()
        except ModelError as error:
            if error.code == "REFUSED":
                raise ModelError("REFUSED", "The endpoint does not run the other model. Check its name.") from None
            raise

    def _calls_at_once(self, endpoint: Endpoint) -> int:
        """llama.cpp makes further calls wait, and they would run out of time there."""
        slots = endpoint.ask_llama("props").get("total_slots") if endpoint.is_llama else None
        return min(slots, CALLS_AT_ONCE) if isinstance(slots, int) and slots > 0 else CALLS_AT_ONCE

    def _lane(self, stack: ExitStack, like: Endpoint) -> _Lane:
        connection = stack.enter_context(transport.Transport(self._config, self._tick))
        usual = Writer(like.over(connection))
        return _Lane(usual, Writer(Endpoint(connection, self._trial.model)) if self._trial.model else usual, self._news)

    def _tick(self, waiting: str) -> None:
        self._waiting[threading.get_ident()] = waiting
        if self._is_over.is_set():
            raise Withdrawn

    def _stop(self, lanes: list[_Lane]) -> None:
        self._is_over.set()
        for lane in lanes:
            lane.may_go_on.put(False)

    def _work(self, pool: ThreadPoolExecutor, idle: list[_Lane], way: Way) -> None:
        left, rows, lanes = self._left(), self._replay.turns, len(idle)
        while True:
            while idle and (taken := next(left, None)):
                idle.pop().take(*taken, way, pool)
                self._progress.so_far = f"{rows.exclude(verdict='').count():,} of {counted(rows.count(), 'turn')}"
            if len(idle) == lanes:
                return
            try:
                lane = self._news.get(timeout=transport.TICK_SECONDS)
            except Empty:
                self._check_if_wanted()
                continue
            is_kept = self._save_calls(lane)
            if lane.outcome.done() and is_kept:
                rows.filter(pk=lane.row_id).update(**lane.outcome.result()._asdict(), finished_calls={})
            self._check_if_wanted()
            if lane.outcome.done():
                idle.append(lane)
            else:
                lane.may_go_on.put(is_kept)

    def _check_if_wanted(self) -> None:
        self._progress.tick(max(self._waiting.copy().values(), default=""))

    def _left(self) -> Iterator[tuple[ReplayedTurn, Case]]:
        """Each turn is read only when its time comes, so that one erased meanwhile is never sent."""
        unfinished, last = self._replay.turns.filter(verdict="").order_by("pk"), 0
        while row := unfinished.filter(pk__gt=last).first():
            last, turn = row.pk, with_prompts(Turn.objects.filter(pk=row.turn_id)).first()
            if turn is None or row.fingerprint not in (fingerprint(record := read_prompts(turn)), ""):
                row.delete()
                continue
            case = Case(record, self._trial, self._trial.and_those_of(Checks.stored(row.pin_checks)))
            if reason := case.reason_to_skip:
                unfinished.filter(pk=row.pk).update(verdict=ReplayedTurn.Verdict.SKIPPED, reasons=[reason])
                continue
            is_own_model = all(is_same_model(self._replay.model, step.call.model) for step in case.touched)
            if not (self._replay.is_proxy or is_own_model):
                self._replay.is_proxy = True
                self._progress.write(is_proxy=True)
            yield row, case

    def _save_calls(self, lane: _Lane) -> bool:
        """Returns False if its turn has been erased or pruned, whose prompts must then be sent no more."""
        is_kept = self._replay.turns.filter(pk=lane.row_id, verdict="").update(finished_calls=lane.calls.finished)
        if notes := lane.calls.notes - self._notes:
            self._notes |= notes
            self._progress.write(notes=sorted(self._notes))
        return bool(is_kept)
