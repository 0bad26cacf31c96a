"""The briefing: what a session that starts blank needs to know, in few words."""

import shlex
from collections.abc import Iterator

from passdown.exports.status import Card, Item, LatestEntry, Status, Work
from passdown.model.state import AgentReview, Task, session_number
from passdown.model.text import abridged, counted, harmless, one_line, some

_BOXES = {"completed": "[x]", "in_progress": "[in progress]", "pending": "[ ]"}


BUDGET = 2000

_STOP_RULES = (
    "Stop and ask when the base check fails for an outside reason, a feature cannot be checked end"
    " to end, or the plan looks wrong; and before a push, deploy, publish, deletion or new"
    " credentials."
)


def write_briefing(status: Status) -> str:
    """Every section stays; lines get shorter and lists lose items until the whole fits."""
    for width, items in ((400, 12), (240, 8), (160, 5), (120, 3), (90, 2), (64, 1)):
        text = "\n".join(_Briefing(width, items).lines(status))
        if len(text) <= BUDGET:
            break
    return text


class _Briefing:
    def __init__(self, width: int, most_items: int) -> None:
        self._width = width
        self._most = most_items

    def lines(self, status: Status) -> Iterator[str]:
        phase = f" Phase: {one_line(status.phase, 60)}." if status.phase else ""
        yield f"{one_line(status.project, 40)}: {status.tally.summary(status.plans)}.{phase}"
        yield from (f"! {one_line(warning, 300)}" for warning in status.warnings[: self._most + 2])
        if status.base_check == "red":
            yield "! The base check fails. Repair it first, then run `passdown check --base`."
        elif status.base_check == "unknown":
            yield "! The base check timed out, so the state of the app is unknown."
        task = Task([status.prompt, *status.amendments] if status.prompt else [], status.todos)
        yield from task_lines(task, self._width, self._most, task_width=self._width * 5)
        yield from self._feature(status)
        yield from self._verdicts(status)
        if status.work:
            yield from self._work(status.work)
        step = status.next_step
        if (entry := status.last_entry) and not (status.work and status.work.took_over):
            is_overruled = any(reply.outcome == "rejected" for reply in status.verdicts)
            step = "" if is_overruled and step == "; ".join(entry.next) else step
            yield from self._entry(entry, step)
        if step:
            yield f"Next step: {one_line(step, self._width * 2)}"
        yield from self._decisions(status)
        yield from self._items("Blocker", status.blockers)
        yield from self._items("Waiting for a human: proposal", status.proposals)
        yield from self._doubts(status)
        if status.stuck:
            yield self._line(f"Stuck until a human approves: {some(status.stuck)}")
        yield from (self._line(f"Batch {batch}") for batch in status.batches[-self._most :])
        if status.ownership:
            yield self._line(f"Handoff: {'; '.join(status.ownership)}")
        yield _STOP_RULES

    def _feature(self, status: Status) -> Iterator[str]:
        given = status.task if status.task != status.prompt else None
        if given:
            yield f"Task: {one_line(given, self._width * 2)}"
        if (card := status.feature) is None:
            yield from [] if given else [_nothing_to_do(status)]
            return
        is_begun = status.work is not None and status.work.feature == card.id
        label = "Feature" if is_begun else "Next feature"
        yield f"{label} {one_line(card.id, 80)}: {one_line(card.description, self._width * 2)}"
        if card.passes:
            yield f"  It passes ({card.grade}). Finish with `passdown done TEXT`."
            return
        if card.context:
            yield f"  Context: {' > '.join(self._line(part) for part in card.context[-4:])}"
        if card.why_failed:
            yield f"  It was set back: {self._line(card.why_failed)}"
        if card.review and card.review.outcome == "rejected":
            yield from self._rejection(card.review)
        shown = card.steps[: self._most + 2]
        yield from (f"  {number}. {self._line(step)}" for number, step in enumerate(shown, 1))
        if len(card.steps) > len(shown):
            name = shlex.quote(one_line(card.id, 80))
            yield f"  All {len(card.steps)} steps: `passdown feature show {name}`"
        yield self._proof(card, is_begun)
        yield (
            "  A test that fails without the work proves it."
            " If a test is wrong: `passdown note WHY --blocker`."
        )

    def _rejection(self, review: AgentReview) -> Iterator[str]:
        yield f"  The reviewer said: {one_line(review.why, self._width * 3)}"
        if review.command:
            command = one_line(review.command, self._width * 2)
            yield f"  passdown ran its command, `{command}`: {review.result}"
            lines = [line for line in review.output.splitlines() if line.strip()]
            yield from (f"    | {self._line(line)}" for line in lines[-self._most - 1 :])

    def _proof(self, card: Card, is_begun: bool) -> str:
        done = "`passdown done TEXT -- COMMAND`"
        if card.verify:
            done = f"`passdown done TEXT` (runs `{self._line(card.verify)}`)"
        begin = "" if is_begun else "`passdown start`, then "
        return f"  Proof: {begin}{done}. TEXT is what you saw."

    def _work(self, work: Work) -> Iterator[str]:
        who = one_line(", ".join(filter(None, [work.agent, work.role])), 60)
        yield f"Session {one_line(work.session, 30)} ({who}) {_standing(work)}"
        if work.seen or work.changed:
            yield "  passdown saw:"
        for seen in work.seen:
            yield f"  - {seen.what}: `{self._line(seen.command)}` {seen.outcome}"
            lines = [line for line in seen.output.splitlines() if line.strip()]
            yield from (f"    | {self._line(line)}" for line in lines[-self._most - 1 :])
        if work.changed:
            yield f"  - changed: {one_line(some(work.changed, self._most * 2), self._width * 2)}"
        if work.said:
            yield "  The agent said (finished steps; do not redo them):"
            yield from (f"  - {self._line(step)}" for step in work.said[-self._most - 1 :])

    def _entry(self, entry: LatestEntry, next_step: str) -> Iterator[str]:
        source = f"session {session_number(entry.session)}" if entry.session else "adopted"
        yield f"Last entry ({source}): {self._line('; '.join(entry.state)) or 'none'}"
        if entry.broken:
            yield f"  Broken or unknown: {self._line('; '.join(entry.broken))}"
        if entry.commits:
            commits = [commit[:7] for commit in entry.commits[-5:]]
            yield f"  Commits: {self._line(', '.join(commits))}"
        if entry.next and "; ".join(entry.next) != next_step:
            yield f"  Planned next: {self._line('; '.join(entry.next))}"

    def _decisions(self, status: Status) -> Iterator[str]:
        bearing = status.bearing[: self._most + 1]
        others = [item for item in status.decisions if item not in bearing]
        room = max(1, min(self._most, 5) - len(bearing))
        shown = [*bearing, *others[-room:]]
        yield from (f"Decision {item.id}: {self._line(item.text)}" for item in shown)
        if (more := status.decision_count - len(shown)) > 0:
            yield f"  {counted(more, 'more decision')} left out: `passdown log --type decision`"

    def _verdicts(self, status: Status) -> Iterator[str]:
        own = status.feature.id if status.feature else None
        replies = sorted(status.verdicts, key=lambda reply: reply.feature == own)[::-1]
        for reply in replies[: self._most + 1]:
            about = f"{reply.kind} on {reply.feature}" if reply.feature else reply.kind
            yield f"A person {reply.outcome} the {about}: {self._line(reply.question)}"
            if reply.text:
                yield f"  They said: {one_line(reply.text, self._width * 3)}"
        if more := len(replies[self._most + 1 :]):
            yield f"  {more} more: `passdown log --type verdict`"

    def _doubts(self, status: Status) -> Iterator[str]:
        doubts = [(id, doubt) for id, doubts in status.doubts.items() for doubt in doubts]
        shown = doubts[-min(self._most, 4) :]
        yield from (self._line(f"Doubt on {id}, {d.kind}: {d.message}") for id, d in shown)
        if len(doubts) > len(shown):
            yield f"  {len(doubts) - len(shown)} more: `passdown feature list`"

    def _items(self, label: str, items: list[Item]) -> Iterator[str]:
        shown = items[-min(self._most, 5) :]
        yield from (f"{label} {item.id}: {self._line(item.text)}" for item in shown)
        if len(items) > len(shown):
            yield f"  Earlier ones: `passdown log --type {label.split()[-1].lower()}`"

    def _line(self, text: str) -> str:
        return one_line(text, self._width)


def _standing(work: Work) -> str:
    if work.standing == "cut off":
        return f"was cut off: {one_line(work.why_cut or '', 100)}. `passdown start` takes it over."
    if work.standing == "yours":
        if work.took_over is None:
            return "is open."
        why = one_line(work.why_cut or "it never ended", 100)
        return f"took over session {session_number(work.took_over)}, which was cut off: {why}."
    how = {"live": "is open", "quiet": "is quiet", "elsewhere": "is open in another work tree"}
    return f"{how[work.standing]}. If its agent is gone, run `passdown start --take-over`."


def _nothing_to_do(status: Status) -> str:
    if status.total == 0:
        return "There are no features yet. Add one with `passdown feature add DESCRIPTION`."
    if status.passing == status.total and status.uncounted:
        return f"The plan may not be finished. {one_line(status.uncounted[0], 300)}"
    if status.passing == status.total:
        return "Every feature passes."
    return "No feature is free to start; `passdown feature list` says why."


def task_lines(task: Task, width: int, most: int, task_width: int) -> Iterator[str]:
    """Users' lines are quoted or indented, so that none can pose as a line of ours."""
    if task.prompts:
        yield "Task, in the user's words:"
        quoted = harmless(task.prompts[0].strip()).replace("\n", "\n> ")
        yield f"> {_abridged(quoted, task_width)}"
    if later := task.prompts[1:]:
        yield "Later, the user said:"
        # "continue" and "yes" give way to the corrections, and the middle to both ends.
        by_worth = sorted(range(len(later)), key=lambda n: (len(later[n]) > 15, n < most // 2, n))
        shown = sorted(by_worth[-most - 2 :])
        yield from (f"- {_abridged(one_line(later[n]), width * 2)}" for n in shown)
        if len(later) > len(shown):
            yield f"  ({len(later) - len(shown)} more with --json)"
    if task.todos:
        yield "To-do list, as the agent said:"
        by_need = sorted(task.todos, key=lambda todo: todo.status == "completed")[: most * 2]
        for todo in [todo for todo in task.todos if todo in by_need][: most * 2]:
            box = _BOXES.get(todo.status) or f"[{one_line(todo.status, 20)}]"
            yield f"- {box} {one_line(todo.text, width)}"
        if len(task.todos) > len(by_need):
            yield f"  ({len(task.todos) - len(by_need)} more with --json)"


def _abridged(text: str, width: int) -> str:
    return abridged(text, width, "[…cut; whole with --json…]")
