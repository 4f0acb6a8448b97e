"""The console in headless Chromium. PORTICO_SCREENSHOTS names a folder to save pictures in."""

import os
from pathlib import Path

import pytest

from tests.harness.support import program, require_modules

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    require_modules("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def page(browser, server, request):
    origin = f"http://127.0.0.1:{server.http_port}"
    login = {"username": "root", "password": ""}
    with browser.new_context(base_url=origin, http_credentials=login) as context:
        page, requested, complaints = context.new_page(), [], []
        page.on("request", lambda sent: requested.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        yield page
        if folder := os.environ.get("PORTICO_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    assert requested
    assert all(url.startswith(origin) for url in requested)
    assert complaints == []


def test_from_a_chart_to_the_errors_behind_it(page):
    page.goto("/")
    assert page.locator(".chart.statements rect").first.bounding_box()["height"] > 0
    page.locator(".chart.errors a").first.click()
    page.get_by_role("link", name="=1+1").last.click()
    assert "Error 1064" in page.inner_text("main")


def test_filtering_and_logged_markup_stays_text(page):
    page.goto("/audit")
    page.get_by_label("Statement holds").fill("<SCRIPT>")
    page.get_by_role("button", name="Filter").click()
    page.locator(".records .sql a").click()
    assert page.inner_text("#stmt").endswith("</pre><script>document.title=1</script>'")
    assert page.locator("img, script").count() == 0
    assert page.locator("#phases dt").all_inner_texts() == ["parse", "analyze", "plan", "execute"]
    assert page.locator("#batch tbody tr").count() == 10


def test_clicking_through_the_lineage_graph(page):
    page.goto("/lineage")
    page.get_by_role("link", name="shop.report").click()
    titles = page.locator(".graph .title").all_text_contents()
    assert sorted(titles) == ["shop.clean", "shop.raw", "shop.report"]
    page.locator(".graph text", has_text="email").click()
    assert page.inner_text("h1") == "Lineage of shop.raw.email"
    arrows = page.locator(".graph .direct title").all_text_contents()
    assert arrows == [
        "shop.raw.email → shop.clean.domain",
        "shop.clean.domain → shop.report.domain",
    ]
