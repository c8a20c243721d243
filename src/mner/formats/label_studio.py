"""Label Studio: its JSON export, and tasks with predictions for it to import."""

from collections.abc import Mapping
from typing import Any

from mner.errors import InputError
from mner.post import Post


def is_task(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("data"), Mapping) and "text" not in record


def flatten_task(task: Mapping[str, Any], labels: bool) -> dict[str, Any]:
    """The task as a plain record. Predictions count only in a file that has no annotations at all."""
    record = {"id": task["id"], **task["data"]} if "id" in task else dict(task["data"])
    record.pop("entities", None)
    kind = next((key for key in ("annotations", "completions", "predictions") if key in task), None)
    if not labels or kind is None:
        return record
    try:
        answers = [answer for answer in task[kind] or [] if not answer.get("was_cancelled")]
        answers = [answer for answer in answers if answer.get("ground_truth")] or answers
        versions = [_spans(answer) for answer in answers]
        distinct = {frozenset((s["start"], s["end"], str(s["labels"])) for s in spans) for spans in versions}
    except AttributeError, KeyError, TypeError:
        raise InputError(f'"{kind}" is not as Label Studio exports it. Export the project as JSON again.') from None
    if len(distinct) > 1:
        raise InputError(f"the task has {len(answers)} {kind} that differ. Keep one, or mark one as ground truth.")
    return record | {"entities": versions[0] if versions else None}


def _spans(answer: Mapping[str, Any]) -> list[dict[str, Any]]:
    results = [result for result in answer["result"] if {"start", "labels"} <= result.get("value", {}).keys()]
    return [{"score": result.get("score"), **result["value"]} for result in results]


def task_record(post: Post) -> dict[str, Any]:
    """For a project with `<Labels name="label" toName="text">` and `<Text name="text" value="$text">`."""
    data = post.to_dict()
    data.pop("entities", None)
    if post.entities is None:
        return {"data": data}
    results = [
        {
            "id": f"e{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]},
            **({} if entity.score is None else {"score": entity.score}),
        }
        for number, entity in enumerate(post.entities)
    ]
    return {"data": data, "predictions": [{"model_version": "mner", "result": results}]}
