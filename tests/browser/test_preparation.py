import re

import pandas as pd
from playwright.sync_api import expect

from dm_lib.prepare.registry import STEPS
from dm_lib.prepare.tables.registry import TABLE_STEPS
from dm_lib.project.project import Project
from tests.support import customers, trained


def add(user, menu, title):
    user.click(menu, wait=False)  # opening a menu runs no script
    user.click(re.compile(f"^{title}$"), "menuitem")


def test_from_transactions_to_customers_scored_at_a_later_date(user, shared_data):
    retail = shared_data / "online-retail.csv.gz"
    Project.open("Retail", create=True)
    user.visit("data")
    user.upload(retail)
    user.click("Import")
    user.go("Data preparation")
    user.click("Create table")

    add(user, "Add a table step", "Customers as of a date")
    user.choose("Customer column", "CustomerID")
    user.enter("Cut-off dates", "2011-09-01")
    user.click("Save step")
    add(user, "Add a table step", "History")
    user.fill("Amount", "Quantity * UnitPrice")
    user.choose("Order number", "InvoiceNo")
    user.click("Save step")
    add(user, "Add a table step", "Outcome")
    user.fill("Name of the target", "buys_in_90_days")
    user.fill("Only transactions where", "Quantity > 0")
    user.click("Save step")

    user.click("choose its target", "link")
    user.tab("Target")
    expect(user.field("Target")).to_have_value("buys_in_90_days")
    expect(user.field("Key")).to_have_value("CustomerID")
    user.click("Use this target")
    user.go("Data preparation")
    user.click("Accept recipe")
    user.go("Modeling")
    user.click("Choose techniques", "radio")
    user.click("Train models")
    assert 0.68 < float(re.search(r"validation AUC of ([\d.]+\d)", user.text())[1]) < 0.8

    user.go("Deployment")
    user.click("Deploy ")
    user.click("The project’s latest tables", "radio")
    user.fill_date("Cut-off date", "2011-12-01")
    user.click("Score and check")
    scored = pd.read_csv(user.download("Download scores")).set_index("CustomerID").sort_index()

    sales = pd.read_csv(retail, parse_dates=["InvoiceDate"], dtype={"InvoiceNo": str}).dropna(
        subset="CustomerID"
    )
    known = sales[sales.InvoiceDate < "2011-12-01"].assign(amount=lambda f: f.Quantity * f.UnitPrice)
    by_customer = known.groupby(known.CustomerID.astype(int))
    assert list(scored.recency_days) == list(
        (pd.Timestamp("2011-12-01") - by_customer.InvoiceDate.max().dt.floor("D")).dt.days
    )
    assert list(scored.orders_total) == list(by_customer.InvoiceNo.nunique())
    assert (scored.amount_total - by_customer.amount.sum()).abs().max() < 1e-6
    assert "buys_in_90_days" not in scored and scored.score.corr(scored.orders_90d, method="spearman") > 0.5


def test_a_recipe_is_edited_inspected_versioned_and_exported(user, home):
    home.mkdir(exist_ok=True)
    trained(home / "p", customers().assign(age=lambda f: f.age.fillna(999)))
    user.visit("preparation")
    user.open("that a step can mend")
    user.click("Add to the recipe")
    add(user, "Construct", "Formula")
    user.fill("Name", "yearly")
    user.fill("Formula", "spend / agee")
    user.click("Save step")
    expect(user.page.get_by_text("Did you mean “age”?")).to_be_visible()
    user.fill("Formula", "spend / age")
    user.click("Save step")
    user.open("Changes 1 column")
    user.sees_charts(2)
    add(user, "Construct", "Principal components")
    user.click("Save step")
    user.click("Undo")
    assert "yearly" in user.text() and "omponent" not in user.text()

    user.open("Population")
    user.fill("Who is eligible", "spend > 20")
    user.click("Apply the filter")
    user.click("Keep my recipe")
    user.tab("Versions")
    recipe = user.download("Download as a file")
    assert "spend / age" in recipe.read_text() and "spend > 20" in recipe.read_text()
    user.tab("Export")
    user.click("Excel", "radio")
    user.click("Prepare the file")
    exported = pd.read_excel(user.download("Download prepared"), engine="openpyxl")
    assert len(exported) == (customers().spend > 20).sum() and "yearly" in exported
    user.tab("Sample size")
    user.sees(re.compile(r"[\d,]+ rows"))


def test_every_step_has_a_form(user, home):
    home.mkdir(exist_ok=True)
    trained(home / "p", customers(300).assign(seen=pd.date_range("2024-01-01", periods=300)))
    user.visit("preparation")
    for kind in STEPS:
        add(user, kind.group, kind.title)
        expect(user.page.get_by_role("button", name="Save step")).to_be_visible()
        user.click("Close", wait=False)
    user.tab("Build a table")
    user.click("Create table")
    for kind in TABLE_STEPS:
        add(user, "Add a table step", kind.title)
        expect(user.page.get_by_role("button", name="Save step")).to_be_visible()
        user.click("Close", wait=False)
