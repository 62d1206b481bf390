import re
import sqlite3
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from dm_lib.access import keys
from dm_lib.evaluate.economics import Economics
from dm_lib.project.project import Project
from dm_lib.ui.navigation import PAGES
from tests.browser import provider
from tests.browser.driver import Server, User
from tests.support import customers, delivered, learners, saved, usual_project

EDITS = re.compile(
    "Save|Train|Deploy |Import|New project|Open the holdout|Record|Select this|Fix |Yes, it is"
)


def shared(home, settings):
    home.mkdir(exist_ok=True)
    server = Server(home)
    (home / "server.toml").write_text(f'url = "{server.url}"\n{settings}')
    return server


def sign_in(user, key=None):
    if key:
        user.page.get_by_label("Access key").fill(key)
    user.click("Sign in", wait=False)


def address(url):
    return urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))


def sees_summaries_only(user):
    """No refusal, no customer, and no control that edits."""
    assert not re.search(r"A reviewer can|C[01]-\d{5}", user.main.text_content())
    assert user.page.get_by_role("button", name=EDITS).all_inner_texts() == []
    assert user.main.locator("input[type=file], [role=switch]").count() == 0


def test_a_reviewer_follows_a_link_signs_in_approves_and_can_change_nothing_else(chromium, home, tmp_path):
    home.mkdir()
    project = usual_project(home / "Spring")
    linked = project.modeling.selected
    project.business.update(economics=Economics(cost=5))
    project.deployments.deploy(linked)
    project.monitoring.check(delivered(customers(200, seed=1), tmp_path / "batch.csv"))
    project.modeling.train(learners("tree"))
    project.signoffs.require(True)
    Project.open("The latest project", create=True)
    key, analysts_key = keys.add("Head of *sales*", "reviewer"), keys.add("Analyst", "analyst")

    with shared(home, 'sign_in = "keys"') as server:
        user, link = User(chromium, server), f"evaluation?project=Spring&model={linked.name}&tab=Sign-off"
        user.page.goto(f"{server.url}/{link}")
        sign_in(user, "dm_guess")
        expect(user.page.get_by_role("alert")).to_contain_text("not known")
        sign_in(user, key)
        user.sees("Nobody has signed off", f"{linked.label}, trained on")
        user.wait()
        user.click("Link to this page")
        assert address(user.page.get_by_test_id("stCode").inner_text()) == address(f"/{link}")
        user.page.keyboard.press("Escape")

        project.business.update(economics=Economics(cost=4))
        before = len(project.catalog.outline())
        user.click("Approve")
        user.sees("The figures changed while you were reading")
        user.click("Approve")
        user.sees("Approved by Head of *sales*.")
        user.fill("Your comment", "<b>Fine</b> at $4 or $5")
        user.click("Add the comment")
        user.reload()
        user.tab("Sign-off")
        user.sees("<b>Fine</b> at $4 or $5", "Approved by")

        for name in user.main.get_by_role("tablist").first.get_by_role("tab").all_inner_texts():
            user.tab(name)
            sees_summaries_only(user)
        assert "C0-0" not in user.download("Report as HTML").read_text()
        for title in (title for page, (title, _) in PAGES.items() if page != "evaluation"):
            user.go(title)
            assert address(user.page.url)[1] == {"project": "Spring", "model": linked.name}
            sees_summaries_only(user)
        project = Project(project.folder)
        assert [(kind, author) for _, kind, _, author in project.catalog.outline()[before:]] == [
            ("sign-off", "Head of *sales*"),
            ("comment", "Head of *sales*"),
        ]
        assert project.deployments.deploy(linked).body.policy.economics.cost == 4

        analyst = User(chromium, server)
        analyst.page.goto(f"{server.url}/deployment?project=Spring&tab=Batch")
        sign_in(analyst, analysts_key)
        with analyst.page.expect_download() as pending:
            analyst.click("Download scores", wait=False)
        scores, stranger = pending.value.url, chromium.new_context()
        visitors = (analyst.page, user.page, stranger)
        assert [each.request.get(scores).status for each in visitors] == [200, 403, 401]
        for header in ({"Host": "elsewhere.example"}, {"Origin": "http://127.0.0.1:1"}):
            assert analyst.page.request.get(scores, headers=header).status == 403

        keys.revoke("Head of *sales*")
        analyst.click("Sign out", wait=False)
        for each in (user, analyst):
            expect(each.page.get_by_label("Access key")).to_be_visible()
            assert each.outside == []
            each.page.context.close()
        stranger.close()


def test_an_analyst_signs_in_through_a_provider_and_reaches_only_what_is_configured(chromium, home, tmp_path):
    (imports := tmp_path / "imports").mkdir()
    saved(customers(60), imports / "people.csv")
    (imports / "link.csv").symlink_to(saved(customers(60), tmp_path / "private.csv"))
    with sqlite3.connect(tmp_path / "shop.db") as database:
        customers(60).to_sql("buyers", database, index=False)
    Project.open("First", create=True), Project.open("Second", create=True)

    with provider.running() as issuer:
        settings = f"""sign_in = "oidc"
            import_folder = '{imports}'
            databases.Shop = 'sqlite:///{tmp_path / "shop.db"}'
            [oidc]
            server_metadata_url = "{issuer.url}/.well-known/openid-configuration"
            client_id = "{provider.CLIENT}"
            client_secret = "{provider.SECRET}"
            analysts = ["analyst@example.com"]"""
        with shared(home, settings) as server:
            user = User(chromium, server)
            user.page.route(f"{issuer.url}/**", lambda route: route.continue_())
            for issuer.claims in (
                {"email": "<b>stranger</b>@example.com"},
                {"email": "analyst@example.com", "email_verified": False},
            ):
                user.page.goto(f"{server.url}/data?project=First")
                sign_in(user)
                expect(user.page.get_by_role("alert")).to_contain_text(
                    f"{issuer.claims['email']}” has no role"
                )

            issuer.claims = {"email": "Analyst@example.com", "email_verified": True}
            user.page.goto(f"{server.url}/data?project=First")
            sign_in(user)
            user.page.wait_for_url("**/data?project=First")
            user.page.get_by_test_id("stMain").wait_for()
            user.wait()
            user.open("Or give the path")
            user.fill("Path", "link.csv")
            user.sees("leads outside")
            user.fill("Path", "people.csv")
            user.sees("60 rows")
            user.click("A database", "radio")
            user.click("Connect")
            user.click("Import")
            assert Project.open("First").tables.source("buyers").author == "analyst@example.com"

            user.click("Sign out", wait=False)
            expect(user.page.get_by_role("button", name="Sign in")).to_be_visible()
            assert user.outside == []
            user.page.context.close()
