"""From project format 1 to 2: a run's models become records of their own, and trees are packed in arrays.

This works on plain JSON, so that it stays right whatever becomes of today's classes.
"""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing

_NODES = {
    "feature": "<u4",
    "threshold": "<f8",
    "null_left": "|b1",
    "left": "<u4",
    "right": "<u4",
    "value": "<f8",
}
# Format 1 fixed these for every boosted model.
_BOOSTING = {"leaf_rows": 40, "column_share": 0.6}

Json = dict[str, Any]


def migrate(db: Db, folder: Path) -> None:
    """New records go at the end of the journal, since records refer to each other by their places."""
    journal = [(*row, json.loads(body)) for *row, body in db.rows("FROM journal ORDER BY id")]
    added: list[tuple[Any, ...]] = []
    predictions: dict[str, str] = {}
    runs, selected = 0, None
    for id, kind, recorded, author, body in journal:
        if kind == "run":
            runs += 1
            results = [_result(folder, id, runs, body, old) for old in body.pop("results")]
            remarks = {"type": "remarks", "run": id, "notes": body.pop("refusals")}
            added += [(recorded, author, record) for record in (*results, remarks)]
            predictions |= {result["name"]: result["predictions_file"] for result in results}
            best = max(results, key=lambda result: result["validation"]["auc"])
            selected = (recorded, author, {"type": "selection", "model": best["name"]})
            del body["inputs"], body["rows"]
        elif kind == "opening":
            body["predictions_file"] = predictions[body["model"]]
        else:
            selected = None if kind == "selection" else selected
            continue
        db.run(f"UPDATE journal SET body = {sql.literal(json.dumps(body))} WHERE id = {id}")
    for id, (recorded, author, record) in enumerate([*added, *filter(None, [selected])], len(journal) + 1):
        row = (id, record["type"], recorded, author, json.dumps(record))
        db.run(f"INSERT INTO journal VALUES ({', '.join(map(sql.literal, row))})")


def _result(folder: Path, run: int, number: int, body: Json, old: Json) -> Json:
    learner, file = old["learner"], old["model_file"].replace(".json", ".2.json")
    folds = [{"auc": auc} for auc in old.pop("fold_aucs")]
    return old | {
        "type": "result",
        "run": run,
        "name": f"{learner['type']}-{number}",
        "learner": learner | (_BOOSTING if learner["type"] == "boosting" else {}),
        "inputs": body["inputs"],
        "rows": body["rows"],
        "model_file": file,
        "folds": folds,
        "size": _convert(folder / old["model_file"], folder / file),
    }


def _convert(old: Path, new: Path) -> int:
    try:
        model = json.loads(old.read_bytes())
    except (OSError, ValueError):
        raise UserError(f"The project's file “{old}” is gone or damaged. Restore it from a copy.") from None
    model["calibration"]["offsets"] = [model["calibration"].pop("offset")]
    if trees := model["predictor"].pop("trees", None):
        model["predictor"]["sizes"] = _array([len(tree["value"]) for tree in trees], "<u4")
        for field, type in _NODES.items():
            model["predictor"][field] = _array([value for tree in trees for value in tree[field]], type)
    with replacing(new) as draft:
        return draft.write_bytes(json.dumps(model).encode())


def _array(values: list[float], type: str) -> Json:
    return {
        "type": type,
        "shape": [len(values)],
        "data": base64.b64encode(np.array(values, type).tobytes()).decode(),
    }
