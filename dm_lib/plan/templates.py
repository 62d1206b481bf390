"""Ready-made briefs for the usual problems, kept in `data/templates`."""

from functools import cache

import msgspec
from msgspec.structs import asdict, replace

from dm_lib.core.params import Settings
from dm_lib.core.resources import APP_ROOT
from dm_lib.plan.brief import Brief

TEMPLATES = ("Response", "Churn", "Credit risk")


@cache
def template(name: str) -> Brief:
    """The named brief. Its economics only start the form; they are no facts about anyone's business."""
    folder = APP_ROOT / "data" / "templates"
    files = ("plan.toml", f"{name.lower().replace(' ', '-')}.toml")
    plan, own = (msgspec.toml.decode((folder / file).read_bytes()) for file in files)
    return msgspec.convert(plan | own | {"template": name}, Brief)


def with_template(brief: Brief, name: str) -> Brief:
    """The brief with the template's wording wherever the user has written nothing of their own."""
    untouched = [asdict(Brief()), asdict(template(brief.template) if brief.template else Brief())]
    parts = {}
    for part, offered in asdict(template(name)).items():
        current, unowned = getattr(brief, part), [fields[part] for fields in untouched]
        if part in ("economics", "start", "checked"):
            continue
        if isinstance(current, Settings):
            free = [
                key for key, text in asdict(current).items() if text in [getattr(u, key) for u in unowned]
            ]
            parts[part] = replace(current, **{key: getattr(offered, key) for key in free})
        elif current in unowned:
            parts[part] = offered
    return replace(brief, **parts)
