import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

from dm_lib.core.formula.functions import FUNCTIONS
from dm_lib.ingest.options import ReadOptions
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.project.standalone import prepare_file

ROOT = Path(__file__).parents[1]
PREPARATION = (ROOT / "docs" / "preparation.md").read_text(encoding="utf-8")


def test_the_settings_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs" / "write_settings.py"))
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["page"](), "run docs/write_settings.py"


def test_every_formula_function_is_documented():
    assert [name for name in FUNCTIONS if f"`{name}" not in PREPARATION] == []


def test_the_example_recipe_runs(shared_data, tmp_path):
    recipe = RecipeFile.decode(re.search("```yaml\n(.*?)```", PREPARATION, re.DOTALL)[1].encode(), "example")
    prepare_file(recipe, shared_data / "online-retail.csv.gz", tmp_path / "out.csv", ReadOptions(), {})
    prepared = pd.read_csv(tmp_path / "out.csv")
    assert prepared.CustomerID.is_unique and prepared.basket.is_monotonic_decreasing and len(prepared) > 3000


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
