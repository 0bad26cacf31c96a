"""The plan formats, by name. To add one, write a `PlanFormat` and list it here."""

from passdown.exports.plans.format import PlanFormat
from passdown.exports.plans.writer import JsonList

FORMATS: dict[str, PlanFormat] = {member.name: member for member in [JsonList()]}
