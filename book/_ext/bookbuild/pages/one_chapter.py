"""With `SOM_BOOK_CHAPTER` set, build that page and reduce the others to their headings."""

import os
import posixpath
import re
from pathlib import Path

from markdown_it import MarkdownIt
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError

FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
LABEL = re.compile(r"\([\w-]+\)=")
GLOSSARY = re.compile(r"^```\{glossary}$.*?^```$", re.DOTALL | re.MULTILINE)
DEFINITION = re.compile(r"(?:^ .*\n)+", re.MULTILINE)
PASTED_FROM = re.compile(r"^:doc: (\S+)\.md$|`([\w./-]+)\.md::", re.MULTILINE)


def outline(page: str) -> str:
    """Headings, labels and a glossary's terms: what links from the chosen page need."""
    page = FRONT_MATTER.sub("", page)
    lines = page.split("\n")
    starts = [
        token.map[0]
        for token in MarkdownIt().disable("inline").parse(page)
        if token.map and token.level == 0
        if token.type == "heading_open" or LABEL.fullmatch(lines[token.map[0]])
    ]
    terms = [DEFINITION.sub("  …\n", glossary) for glossary in GLOSSARY.findall(page)]
    return "\n\n".join([*(lines[start] for start in starts), *terms]) + "\n"


def pasted_from(docname: str, page: str) -> set[str]:
    """The pages whose glued values this one shows. They have to be executed too."""
    folder = posixpath.dirname(f"/{docname}")
    return {
        posixpath.normpath(posixpath.join(folder, "".join(target))).lstrip("/")
        for target in PASTED_FROM.findall(page)
    }


def choose_pages(app: Sphinx, config: Config) -> None:
    name = (
        os.environ.get("SOM_BOOK_CHAPTER", "").removeprefix("book/").removesuffix(".md")
    )
    if not name:
        return
    book = Path(app.srcdir)
    pages = sorted(
        p.relative_to(book).with_suffix("").as_posix() for p in book.rglob("*.md")
    )
    matches = [page for page in pages if name in (page, Path(page).name)]
    if len(matches) != 1:
        raise ConfigError(
            f"“{name}” does not name one chapter. Choose from: {', '.join(pages)}"
        )
    text = (book / f"{matches[0]}.md").read_text(encoding="utf-8")
    config.chosen_pages = sorted({*matches, *pasted_from(matches[0], text)})


def reduce_other_pages(app: Sphinx, docname: str, source: list[str]) -> None:
    if app.config.chosen_pages and docname not in app.config.chosen_pages:
        source[0] = outline(source[0])


def setup(app: Sphinx) -> None:
    app.add_config_value("chosen_pages", [], "env")
    app.connect("config-inited", choose_pages)
    app.connect("source-read", reduce_other_pages, priority=100)
