"""Cut the built pages into the places that a search can lead to.

A place is a section, a term of the glossary or an object of the API. It is read from
the HTML, which has every page as a reader sees it, however few were written this time.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag

from bookbuild.site.symptoms import Entry, one_line

ARTICLE = re.compile(r"<article\b.*</article>", re.DOTALL)
# Left as markup, highlighted code would take most of the time to parse.
TOKEN = re.compile(r'<span class="\w{1,3}">([^<]*)</span>')
UNSEARCHED = (
    ".page-stamp, .page-downloads, .file-link, .deliberate-error, .headerlink, "
    ".section-number, .cell_output, .toctree-wrapper, summary, script, style"
)
RECAP = re.compile(r"#(what-to-remember|exercises)$|puzzles\.html#")
GLOSSARY_TERM = "#term-"


@dataclass
class Place:
    address: str
    title: str
    page: str  # its page's title
    kind: str  # one of the `PRIORS` in topics.js
    prose: list[str]
    code: list[str]
    terms: list[str] = field(default_factory=list)  # its other names
    links: int = 0  # how many places on other pages lead here
    symptom: dict[str, list[str]] | None = None


def text(tag: Tag) -> str:
    return one_line(tag.get_text())


def passages(body: Tag) -> list[str]:
    found = [
        " · ".join(map(text, row.extract().select("td"))) for row in body.select("tr")
    ]
    return list(filter(None, [*map(text, body.select("p, dt")), *found]))


def parts(article: Tag) -> Iterator[tuple[str, str, Tag]]:
    """Each place's anchor, title and content, taken out of whatever holds it."""
    for term in reversed(article.select("dl.py > dt[id], dl.glossary > dt[id]")):
        anchor, body = str(term["id"]), term.find_next_sibling("dd")
        title = text(term) if anchor.startswith("term-") else anchor
        if body:
            term.extract()
            yield anchor, title, body.extract()
    for section in reversed(article.select("section[id]:has(> :is(h1, h2, h3, h4))")):
        heading = section.select("h1, h2, h3, h4")[0].extract()
        anchor = "" if heading.name == "h1" else str(section["id"])
        yield anchor, text(heading), section.extract()


def read_page(page: str, html: str) -> Iterator[tuple[Place, list[str], list[str]]]:
    """The page's places, each with its labels' addresses and those that it links to."""
    article = BeautifulSoup(TOKEN.sub(r"\1", ARTICLE.findall(html)[0]), "html.parser")
    for tag in article.select(UNSEARCHED):
        tag.extract()
    page_title = text(article.select("h1")[0])
    for anchor, title, body in parts(article):
        links = [urljoin(page, str(a["href"])) for a in body.select("a.internal")]
        kind = "reference" if page.startswith("reference/") else "lesson"
        address = f"{page}#{anchor}".removesuffix("#")
        place = Place(
            address=address,
            title=title,
            page=page_title,
            kind="recap" if RECAP.search(address) else kind,
            prose=passages(body),
            code=list(map(text, body.select("pre"))),
        )
        yield place, [f"{page}#{tag['id']}" for tag in body.select("span[id]")], links


def read_site(
    site: Path, pages: list[str], entries: Mapping[str, Entry]
) -> list[Place]:
    found = [
        linked
        for page in pages
        for linked in read_page(page, (site / page).read_text(encoding="utf-8"))
    ]
    places = {place.address: place for place, *_ in found}
    labelled = {label: place.address for place, labels, _ in found for label in labels}
    for place, _, links in found:
        page = place.address.partition("#")[0]
        addresses = sorted({labelled.get(link, link) for link in links})
        for target in (places[a] for a in addresses if a in places):
            if not target.address.startswith(page):
                target.links += 1
                # The glossary says where each of its terms is taught.
                if GLOSSARY_TERM in place.address:
                    target.terms.append(place.title)
        if entry := entries.get(place.address):
            wordings = entry.wordings + entry.other_wordings
            place.kind = "message" if entry.wordings else "symptom"
            place.symptom = {"wordings": wordings, "messages": entry.messages}
    return [place for place in places.values() if place.prose or place.code]
