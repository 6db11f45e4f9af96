"""Uses the page that lineage.rs makes, in Chromium. Usage: browse_lineage.py PAGE"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

# Pairs of cards that overlap, and texts that leave their card.
MISPLACED = """() => {
  const cards = [...document.querySelectorAll('.card')];
  const box = (card) => card.firstElementChild.getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const spills = (card) => [...card.querySelectorAll('text')]
    .some((text) => text.getBoundingClientRect().right > box(card).right);
  return cards.filter((a) => spills(a) || cards.some((b) => a !== b && meet(box(a), box(b)))).length;
}"""


def lit(page: Page) -> list[str]:
    return page.locator(".row.lit > title").all_text_contents()


def use(page: Page) -> None:
    assert page.evaluate(MISPLACED) == 0
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator(".row.denied")).to_have_count(8)
    expect(page.locator(".saved-query .row.denied")).to_contain_text("<img src=x")

    page.locator(".model .row.denied", has_text="contact").click()
    assert sorted(lit(page)) == ["newsletter.contact", "shop.main.customers.email"], lit(page)
    page.locator(".cube .row", has_text="revenue").press("Enter")
    assert {"board", "orders.amount", "shop.main.orders.is_test"} <= set(lit(page)), lit(page)
    page.keyboard.press("Escape")
    assert not lit(page)


def main(path: Path) -> None:
    noise: list[str] = []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(str(error)))
        page.on("request", lambda request: noise.append(request.url))
        page.goto(path.as_uri())
        use(page)
    assert noise == [path.as_uri()], noise


if __name__ == "__main__":
    main(Path(sys.argv[1]))
