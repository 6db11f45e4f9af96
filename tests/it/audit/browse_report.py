"""Uses the two reports that report.rs makes, in Chromium. Usage: browse_report.py INTACT BROKEN"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'$style$\\u001e\\u001f\\u202e"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def use_intact(page: Page) -> None:
    status, rows = page.locator("#status"), page.locator("#records .record")
    expect(page.locator("#verdict h2")).to_contain_text("INTACT: 123 records")
    expect(page.locator(".tile b")).to_have_text(["120", "0", "1", "0", "0", "0"])
    expect(page.locator("#callers .number")).to_have_text(["60", "60", "1"])
    expect(page.locator("#read .bar")).to_have_text(["orders.amount119"])
    expect(page.locator("#timeline i.completed").first).to_be_visible()
    for chart in ("callers", "rules", "denied", "versions"):
        expect(page.locator(f"#{chart}")).to_contain_text(HOSTILE)

    expect(status).to_have_text("1 to 50 of 123")
    rows.first.click()
    expect(page.locator("dd").last).to_have_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)

    page.click("#callers .bar:has-text('__proto__')")
    expect(status).to_have_text("1 to 50 of 60")
    page.click("#older")
    expect(rows.locator(".number")).to_have_text([str(seq) for seq in range(22, 2, -2)])
    expect(page.locator("#older")).to_be_disabled()
    page.click("#chosen")
    page.click("#read .bar")
    expect(status).to_have_text("1 to 50 of 119")
    for pick in ("#rules .bar", "#denied .bar", "#callers .bar >> nth=2", "#versions tr >> nth=0"):
        page.click(pick)
        expect(rows.locator(".number")).to_have_text(["123"])
    page.click("#chosen")

    page.fill("#words", "NEEDLE7x orders.amount")
    expect(rows.locator(".number")).to_have_text(["10"])
    page.fill("#words", "")
    page.select_option("#event", "loaded")
    expect(rows.locator(".number")).to_have_text(["2"])
    page.fill("#to", "2001-01-01")
    expect(status).to_have_text("No records match.")


def use_broken(page: Page) -> None:
    expect(page.locator("#verdict.broken h2")).to_contain_text("NOT INTACT: record 122")
    expect(page.locator(".unverified .number")).to_have_text(["123", "122"])
    page.fill("#words", "needle")
    expect(page.locator("#status")).to_have_text("No records match.")


def main(intact: Path, broken: Path) -> None:
    surprises: list[str] = []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.on("dialog", lambda dialog: surprises.append(f"dialog: {dialog.message}"))
        page.on("pageerror", lambda error: surprises.append(f"error: {error}"))
        page.on("console", lambda message: surprises.append(f"console: {message.text}"))
        fetched: list[str] = []
        page.on("request", lambda request: fetched.append(request.url))
        for report, use in ((intact, use_intact), (broken, use_broken)):
            page.goto(report.as_uri())
            use(page)
        browser.close()
    assert not surprises, surprises
    assert len(fetched) == 2, fetched


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
