"""The shape of a translator's results and of its log's records.

Both have a list of `directions`, even if that is one. Each item has its `source_lang`, its
`target_lang` and its scores. The keys around the list describe the whole run.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from nmt.datatypes import Direction


def direction_record(direction: Direction, scores: Mapping[str, Any]) -> dict[str, Any]:
    return {"source_lang": direction.source, "target_lang": direction.target, **scores}


def run_results(
    facts: Mapping[str, Any], directions: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """The content of results.json. A sole direction's scores are at the top level too.

    So users of the usual model can write `results["test"]`. Our own code reads the list.
    """
    sole = directions[0] if len(directions) == 1 else {}
    return {**facts, **sole, "directions": list(directions)}


def for_direction(record: Mapping[str, Any], index: int) -> dict[str, Any]:
    """Results or a log's record, with one direction's scores in place of the list."""
    whole_run = {key: value for key, value in record.items() if key != "directions"}
    return whole_run | record["directions"][index] if record else {}


def scored_split(results: Mapping[str, Any]) -> str | None:
    """The set to report: "test" if there was one, else "valid". None for an unfinished run."""
    return next((split for split in ("test", "valid") if split in results), None)
