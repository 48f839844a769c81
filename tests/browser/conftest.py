import pytest
from playwright.sync_api import expect, sync_playwright
from support.server import launch_chromium

expect.set_options(timeout=10_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """A test fails on any exception, breach of the content policy or request beyond the page's own server."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    opened, faults = context.new_page(), []

    def on_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(request.url)

    opened.on("console", on_message)
    opened.on("request", on_request)
    opened.on("pageerror", lambda error: faults.append(error.stack))
    yield opened
    context.close()
    assert not faults
