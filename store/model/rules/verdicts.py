"""How long a verdict stays in the briefing."""

from passdown.store.model.state import Session, State, Verdict


def heeded_by(state: State, session: Session) -> list[str]:
    """The verdicts that are done with when this session ends.

    A session that began before a verdict may never have seen it, unless it finished the feature.
    """
    own = state.feature(session.feature)

    def is_heeded(verdict: Verdict) -> bool:
        feature, began_after = state.feature(verdict.feature), session.started_at >= verdict.at
        if feature is not None and feature is own:
            return began_after or feature.passes
        return began_after and (feature is None or feature.passes or feature.retired)

    return [event for event, verdict in state.verdicts.items() if is_heeded(verdict)]
