"""reach audit report: the Markdown through a real renderer, and the page in Chromium."""

import html.parser
import os
import shutil
import subprocess

import pytest

from journals import HOSTILE, Writer, calls_in, hostile_calls, unspell
from postgres import psql
from world import wait_until

pytestmark = pytest.mark.portable
QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1400,900"""


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver  # slow, and so not while a guest collects the tests

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for option in QUIET.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(option)
    options.ignore_local_proxy_environment_variables()
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as driver:
        yield driver


class Page:
    def __init__(self, browser, world, *filters):
        self.browser = browser
        path = world.root / "replay.html"
        assert world.reach("audit", "report", "--output", path, *filters).returncode == 0
        browser.get(path.as_uri())

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def pick(self, selector, text):
        self.browser.find_elements("css selector", selector)[
            self.texts(selector).index(text)
        ].click()

    def story(self):
        return dict(zip(self.texts("#detail dt"), self.texts("#detail dd")))

    def count(self):
        return self.one("#count").text

    def assert_quiet(self):
        assert self.browser.get_log("browser") == []
        assert self.browser.execute_script("return performance.getEntriesByType('resource')") == []


class Rendered(html.parser.HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code = [], []
        renderer = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink"]
        self.feed(subprocess.run(renderer, input=markdown, text=True, capture_output=True).stdout)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags[-1:] == ["code"] and data.strip():
            self.code.append(data)


def test_markdown_for_a_post_mortem(gates):
    gates.declare(t="require_approval: true,\n      args: {deny_tables: [pay]}")
    fine = {"table": "orders"}
    waiting = gates.call(session="s", args=fine)
    gates.approve(waiting, by="Kim")
    calls = [waiting, *(gates.call(session="s", args=args) for args in (fine, {"table": "pay"}))]
    other = gates.call(session="other")
    text = gates.world.reach("audit", "report", "--session", "s").stdout
    timeline = text.split("## Timeline")[1].splitlines()[4:]
    assert [row.split("`")[3] for row in timeline] == [call["reach_id"] for call in calls]
    assert "by Kim" in text and "Which read: `args: {deny_tables: [pay]}}`" in text
    assert other["reach_id"] not in text and gates.reach("audit", "verify")[0]["head"] in text
    assert "No call matches" in gates.world.reach("audit", "report", "--session", "none").stdout


def test_hostile_text_stays_text_in_markdown(world):
    files = hostile_calls(world)
    text = world.reach("audit", "report").stdout
    page = Rendered(text)
    assert text.replace("\n", "").isprintable() and page.tags.count("h1") == 1
    assert set(page.tags) == set("h1 h2 h3 ul li code table thead tbody tr th td".split())
    shown = [unspell(code) for code in page.code]
    for agent, file in zip([*HOSTILE, "plain"], files, strict=True):
        assert (shown.count(agent.encode()), shown.count(os.fsencode(file))) == (3, 2)


@pytest.mark.heavy
def test_hostile_text_stays_text_in_the_page(world, browser):
    files = hostile_calls(world)
    world.call(tool="__proto__", flags=["--args", '{"order": 9007199254740993}'])
    page = Page(browser, world)
    for agent, file in zip([*HOSTILE, "plain"], files, strict=True):
        assert unspell(page.story()["agent"]).decode() == agent
        assert os.fsencode(file) in map(unspell, page.texts("#detail code"))
        page.one("body").send_keys("\ue015")
    assert page.story()["arguments"] == '{"order":9007199254740993}'
    assert (browser.title, page.texts("img, a"), len(page.texts("script"))) == (
        "Reach audit replay",
        [],
        2,
    )
    assert "__proto__" in page.texts("#map th")
    page.assert_quiet()
    assert Page(browser, world, "--agent", "nobody").count() == "No call matches"
    page.assert_quiet()


@pytest.mark.heavy
def test_statements_are_shown_and_stay_text(world, shop, browser):
    shop.declare(world)
    psql(world, "select count(*) from orders")
    names = [text[:60].replace('"', "'") for text in HOSTILE]
    psql(world, *[f'select 1 as "{name}" from order_items' for name in names], "table staff")
    statements = [f'select ? as "{name}" from order_items'.encode() for name in names]

    rendered = Rendered(world.reach("audit", "report").stdout)
    assert set(statements) <= {unspell(text) for text in rendered.code}
    assert not {"a", "img", "script", "b"} & set(rendered.tags)

    page = Page(browser, world)
    assert set(statements) <= {unspell(text) for text in page.texts("#detail code")}
    assert "a request by" in page.one("#detail").text and page.texts("img") == []
    page.one("#search").send_keys("public.orders")
    assert page.count() == "1 to 1 of 1" and "ok, 1 row" in page.one("#detail").text
    assert page.texts("#calls code") == ["select count(*) from orders"]
    page.assert_quiet()


def test_a_request_of_http_is_shown_and_stays_text(world, api, browser):
    api.statuses("GET /<img/src=x>")
    page = Page(browser, world)
    assert f"GET {api.url}/<img/src=x>" in page.texts("#detail code")
    assert "ok 200" in page.one("#detail").text and page.texts("img") == []


def test_the_page_with_10000_calls(gates, browser):
    from selenium.webdriver import ActionChains

    world = gates.world
    gates.declare(t="", u="")
    secret = world.file("secret")
    gates.call(), gates.call("x"), gates.call("u", command=["cat", secret])
    allowed, denied, violation = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        ids = [
            writer.call(
                violation if n % 1000 == 500 else denied if n % 10 == 3 else allowed,
                n,
                agent=f"a{n % 4}",
                arguments={"order": f"order-{n}-"},
            )
            for n in range(10_000)
        ]
    page = Page(browser, world)
    assert (page.count(), page.story()["reach_id"]) == ("401 to 600 of 10,000", ids[500])
    assert len(page.texts("*")) < 3000 and str(secret) in page.texts("#calls .event code")
    assert (
        dict(zip(page.texts("#map th[scope=row]"), page.texts("#map tr")[1:]))["a0"]
        == "a010 / 100 / 2,490"
    )
    page.one("#later").click()
    assert page.story()["reach_id"] == ids[600]

    page.pick("#statuses button", "denied 1,000")
    assert page.count() == "1 to 200 of 1,000"
    page.pick("#statuses button", "violation 10")
    page.pick("#tool option", "u")
    assert page.count() == "1 to 10 of 10"
    page.one("#play").click()
    wait_until(lambda: page.story()["reach_id"] != ids[500])
    page.one("#play").click()
    assert page.story()["reach_id"] in ids[1500::1000]

    page.one("#clear").click()
    page.pick("#map button", "0 / 2,000")
    assert page.count().endswith("of 2,000")
    page.one("#clear").click()
    page.one("#search").send_keys("ORDER-9999-")
    assert (page.count(), page.story()["reach_id"]) == ("1 to 1 of 1", ids[-1])
    page.one("#clear").click()
    ActionChains(browser).drag_and_drop_by_offset(page.one("#chart"), 60, 0).perform()
    assert 500 < int(page.count().split()[-1].replace(",", "")) < 2000
    page.assert_quiet()


def test_too_many_calls_are_refused_before_a_file_is_made(world):
    world.call(tool="x")
    with Writer(world.journal.parent) as writer:
        for n in range(50_001):
            writer.call([{"version": 1, "type": "refusal", "status": "denied"}], n)
    done = world.reach("audit", "report", "--output", "r.html")
    assert (done.returncode, list(world.cwd.iterdir())) == (2, []) and "50000" in done.stderr
