import sqlite3
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from dm_lib.project.project import Project
from tests.browser import provider
from tests.browser.driver import Server, User
from tests.support import customers, saved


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
