"""The ids that people see. A task goes by its plan's own id, or `PLAN/ID` where two share that."""

from passdown.store.model.state import Feature, State


def give(state: State, feature: Feature) -> None:
    """Names a feature. One of the JSON list keeps its id, since that view spells it out."""
    own, rival = feature.own_id, state.feature(state.keys.get(feature.own_id))
    if rival and rival.plan and rival is not feature:
        rival.id = rival.full_id
        del state.keys[own]
    if rival and not rival.retired:
        state.shared_ids.add(own)
    state.keys[feature.full_id] = feature.key
    is_taken = own in state.shared_ids or own in state.keys or feature.retired
    feature.id = feature.full_id if is_taken else own
    state.keys[feature.id] = feature.key


def give_all(state: State) -> None:
    """After a plan has closed or come back, or a task was numbered anew."""
    state.keys, state.shared_ids = {}, set()
    for feature in sorted(state.features.values(), key=lambda feature: not feature.retired):
        give(state, feature)
