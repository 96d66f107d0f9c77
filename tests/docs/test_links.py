import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from tests.docs.pages import CHECKOUT, PAGES, each, inline, tokens


def anchors(page):
    """As GitHub makes them."""
    headings = (text for start, text in pairwise(tokens(page)) if start.type == "heading_open")
    titles = ("".join(part.content for part in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def targets(page):
    for link in inline(page, "link_open", "image"):
        url = urlsplit(link.attrs.get("href") or link.attrs["src"])
        if not url.scheme:
            path = (page.parent / unquote(url.path)).resolve() if url.path else page
            yield path, unquote(url.fragment)


@each(PAGES)
def test_links_lead_to_files_and_headings(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in targets(page)
        if not (path.exists() and path.is_relative_to(CHECKOUT))
        or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    listed = {path for path, _ in targets(CHECKOUT / "README.md")}
    assert not set(CHECKOUT.glob("docs/*.md")) - listed
