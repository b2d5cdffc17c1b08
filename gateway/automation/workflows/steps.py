"""The order that runs a workflow's steps. It is run again from the top as each child ends."""

import functools
from collections.abc import Mapping
from typing import Any

from msgspec import json

from channels.events import clean
from gateway.automation import graph
from gateway.automation.crew import Crew, Outcome, Task
from gateway.automation.workflows import deeds, outcomes, payloads, runs, template
from gateway.config.workflows import Step, Workflow
from gateway.kits.kit import ChatContext, Told
from gateway.store import workflows as store
from gateway.store.database import Database, Signal, Tx
from gateway.store.workflows import Run
from runtime import structured
from runtime.web.provenance import urls_in

_AT_ONCE = 64  # children of one run, over all its steps
_INSTRUCTIONS = (
    "You are doing one step of an automated workflow. Nobody is chatting with you: your final "
    f"answer is the step's result, so give that alone. {template.ABOUT_FENCES}"
)
_NO_CHAT = "a call needs approval or an answer, and the workflow has no `chat` to ask in"


async def advance(context: ChatContext, number: int, withheld: tuple[str, ...]) -> Told:
    run, given, kept = await context.shop.database.read(store.load, number)
    flow = context.seat.config.workflows[run.workflow]
    values = json.decode(given) | {"run": outcomes.facts(context.seat.config, run), "steps": {}}
    crew = await Crew.of(context, _AT_ONCE)
    work = _Pass(
        context.shop.database, flow, run, crew, values, json.decode(kept or "{}"), withheld
    )
    standing = await graph.advance(flow.needs, work.step)
    done = values["steps"]
    changes = {"steps": done, "kept": work.kept, "left_out": work.left_out}
    if standing.unfinished:
        if done.keys() != json.decode(run.steps or "{}").keys():
            _record(context, run, changes)
        crew.wait()
    if standing.failed:
        causes = (f"step {name}: {outcome.text}" for name, outcome in standing.failed.items())
        _record(context, run, changes, clean(context.seat.config.redact("; ".join(causes)))[:2000])
    else:
        last = {name: done[name] for name in flow.final_steps}
        result = last if len(last) > 1 else last.popitem()[1]
        _record(context, run, changes | {"result": result, "kept": {}})
    return Told()


def _record(context: ChatContext, run: Run, changes: dict[str, Any], error: str = "") -> None:
    encoded = {column: json.encode(value).decode() for column, value in changes.items()}

    def work(tx: Tx) -> None:
        store.change(tx, run, error=error, **encoded)
        tx.signals.append(Signal(runs.CHANGED, run.number))

    context.on_commit(work)


class _Pass:
    def __init__(
        self,
        database: Database,
        flow: Workflow,
        run: Run,
        crew: Crew,
        values: dict[str, Any],
        kept: dict[str, str],
        withheld: tuple[str, ...],
    ) -> None:
        self._steps = {step.name: step for step in flow.steps}
        self._database, self._run, self._crew, self._values = database, run, crew, values
        self._is_retry = runs.is_retry(flow, run)
        self._withheld = withheld if flow.chat else (*withheld, "ask_user")
        self.kept = kept  # answers by child, which a later try does not ask for again
        self.left_out: list[dict[str, Any]] = []  # of partial results

    async def step(self, name: str, _: Mapping[str, str]) -> Outcome | None:
        step = self._steps[name]
        try:
            if step.each:
                return await self._mapped(step)
            outcome = await self._ask(step, name, self._values)
            if outcome and not outcome.failure:
                self._values["steps"][name] = _value(step, outcome)
        except ValueError as error:
            return Outcome(str(error), "invalid")
        return outcome

    async def _mapped(self, step: Step) -> Outcome | None:
        items, crew = payloads.items(step, self._values), self._crew
        keys = [f"{step.name} {index}" for index in range(len(items))]
        ended: dict[int, Outcome] = {}
        begun = crew.children.keys() | self.kept.keys()
        unbegun = {index for index, key in enumerate(keys) if key not in begun}
        working, failed = 0, False
        # Those that have begun come first, since they decide whether any more do.
        for index in sorted(range(len(items)), key=unbegun.__contains__):
            if index in unbegun and (working >= step.at_once or (failed and not step.partial)):
                break
            outcome = await self._ask(step, keys[index], self._values | {"item": items[index]})
            if outcome is None:
                working += 1
            else:
                ended[index] = outcome
                failed |= bool(outcome.failure)
        if working:
            return None
        faults = {index: ended[index] for index in sorted(ended) if ended[index].failure}
        if faults and (not step.partial or len(faults) == len(items)):
            index, fault = next(iter(faults.items()))
            return fault._replace(text=f"item {index}: {fault.text}")
        self.left_out += [
            {"step": step.name, "item": index, "error": fault.text[:500]}
            for index, fault in faults.items()
        ]
        self._values["steps"][step.name] = [
            None if index in faults else _value(step, ended[index]) for index in range(len(items))
        ]
        return Outcome("")

    async def _ask(self, step: Step, key: str, values: dict[str, Any]) -> Outcome | None:
        if key in self.kept:
            return Outcome(self.kept[key])
        again = self._run.tries > 1 and key not in self._crew.children
        done = await self._database.read(deeds.of_step, self._run, key) if again else []
        try:
            outcome = await self._crew.outcome(key, lambda: self._task(step, key, values, done))
        except template.Missing as error:
            return Outcome(str(error), "invalid")
        if outcome and outcome.failure:
            if outcome.failure == "scope" and not outcome.text:  # see `approvers`
                return outcome._replace(text=_NO_CHAT)
            return outcome._replace(text=f"{outcome.text} ({outcome.failure})".strip())
        if outcome:
            self.kept[key] = outcome.text
        return outcome

    def _task(self, step: Step, key: str, values: dict[str, Any], done: list[deeds.Deed]) -> Task:
        def show(field: template.Field) -> str:
            text = template.as_text(field.find(values))
            return text if field.path[0] == "run" else template.fenced(text)

        form = "" if step.shape is None else structured.asking_for(step.shape)
        unlisted = None if step.role else ()
        return Task(
            text=template.fill(step.prompt, show) + deeds.in_words(done),
            label=f"{self._run.workflow}, {key}",
            instructions=f"{_INSTRUCTIONS}\n{form}".strip(),
            role=step.role,
            model=step.model,
            tools=unlisted if step.tools is None else tuple(sorted(step.tools)),
            withheld=self._withheld,
            # A replay follows a repair, and is meant to try a call that failed once more.
            doubted=tuple(deed.call.name for deed in done if self._is_retry or not deed.failed),
            links=tuple(urls_in(template.fill(step.prompt, lambda _: " "))),
            check=functools.partial(_check, step) if form else None,
            repairs=step.repairs,
        )


def _check(step: Step, answer: str) -> None:
    if payloads.is_too_deep(structured.read(answer, step.shape)):
        raise ValueError(f"it is nested more than {payloads.MAX_DEPTH} deep")


def _value(step: Step, outcome: Outcome) -> Any:
    return outcome.text if step.shape is None else structured.read(outcome.text)
