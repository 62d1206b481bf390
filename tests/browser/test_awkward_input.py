import sqlite3

from playwright.sync_api import expect

from dm_lib.plan.brief import Objectives
from dm_lib.project.project import Project
from dm_lib.ui.navigation import PAGES
from tests.support import customers, delivered, trained

MARKUP = "**b** $x$ :red[r] :smile: <i>i</i> ![p](http://127.0.0.1:9/p.png) www.a.example a@b.example -> `c`"


def test_empty_pages_say_where_to_start(user):
    Project.open("Empty", create=True)
    user.visit()
    for name in ("preparation", "modeling", "evaluation", "deployment"):
        user.go(PAGES[name][0])
        expect(user.main.get_by_role("link", name="Go to")).to_be_visible()


def test_markup_in_names_and_values_stays_text_on_every_page(user, home, tmp_path):
    frame = customers().replace({"North": MARKUP}).rename(columns={"spend": MARKUP, "age": "it's a.b[0]"})
    home.mkdir(exist_ok=True)
    project = trained(home / "p", frame)
    project.business.update(objectives=Objectives(MARKUP))
    project.deployments.deploy(project.modeling.selected)
    project.monitoring.check(
        delivered(frame.assign(**{MARKUP: frame[MARKUP] * 3}), tmp_path / "b.csv"), MARKUP
    )

    user.visit()
    assert MARKUP in user.text()
    for title, _ in PAGES.values():
        user.go(title)
        for name in user.main.get_by_role("tab").all_inner_texts() or [None]:
            if name:
                user.tab(name)
            rendered = f".katex, i, {'code, ' * (name != 'Endpoint')}img[alt=p], a[href*=example], strong:text-is('b')"
            expect(user.main.locator(rendered)).to_have_count(0)
            user.sees_charts(user.main.get_by_test_id("stVegaLiteChart").count())


def test_guesses_can_be_overruled_and_a_database_read(user, tmp_path):
    Project.open("p", create=True)
    (tmp_path / "sales.csv").write_text(
        "Sales report\n\nday;code;amount\n01/02/2024;1;1,5\n03/04/2024;2;2,5\n"
    )
    user.visit("data")
    user.upload(tmp_path / "sales.csv")
    user.sees("with names on line 3", "01/02/2024")
    user.choose("Date order", "Month first")
    user.choose("Columns to give another type", "code")
    user.page.keyboard.press("Escape")
    user.choose("code", "text")
    user.click("Import")
    columns = Project.open("p").tables.table("sales").columns
    assert [column.type for column in columns] == ["date", "text", "number"]

    with sqlite3.connect(tmp_path / "shop.db") as database:
        customers(80).to_sql("people", database, index=False)
    user.tab("Load")
    user.sees("Sales report")
    user.click("A database", "radio")
    user.fill("Address", f"sqlite:///{tmp_path / 'shop.db'}")
    user.click("Connect")
    user.click("Import")
    user.sees("80 rows")


def test_a_plan_is_drawn_and_its_table_can_be_saved(user):
    Project.open("p", create=True).business.use_template("Churn")
    user.visit("business")
    user.tab("Plan")
    user.sees("22 working days")
    user.sees_charts(1)
    before = Project.open("p").business.brief
    user.click("Save plan")
    after = Project.open("p").business.brief
    assert after.steps == before.steps and after.start is not None
