"""From project format 2 to 3: rows that several versions of a deployment checked become one batch, revised."""

import json
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import Db


def migrate(db: Db, folder: Path) -> None:
    journal = {id: json.loads(body) for id, body in db.rows("SELECT id, body FROM journal ORDER BY id")}
    firsts: dict[tuple[str, str], int] = {}
    for id, body in journal.items():
        if body["type"] != "batch":
            continue
        first = firsts.setdefault((journal[body["deployment"]].get("name", "main"), body["digest"]), id)
        if first != id:
            db.run(
                f"UPDATE journal SET body = {sql.literal(json.dumps(body | {'first': first}))} WHERE id = {id}"
            )
