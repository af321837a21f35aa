from types import SimpleNamespace

import pytest
from sphinx.errors import ConfigError

from bookbuild.pages.one_chapter import choose_pages, outline

PAGES = {
    "index": "{glue:text}`maps/scan.md::time:s`",
    "maps/scan": "",
    "maps/tuning": "{glue:text}`scan.md::a:s` {glue:text}`../scale/tuning.md::b:s`",
    "scale/tuning": "",
}


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    for name, text in PAGES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.md").write_text(text)

    def choose(name):
        monkeypatch.setenv("SOM_BOOK_CHAPTER", name)
        config = SimpleNamespace()
        choose_pages(SimpleNamespace(srcdir=tmp_path), config)
        return config.chosen_pages

    return choose


@pytest.mark.parametrize("name", ["scan", "maps/scan", "book/maps/scan.md"])
def test_a_chapter_is_named_by_its_file_or_its_path(chosen, name):
    assert chosen(name) == ["maps/scan"]


def test_pages_that_supply_glued_values_are_built_too(chosen):
    assert chosen("index") == ["index", "maps/scan"]
    assert chosen("maps/tuning") == ["maps/scan", "maps/tuning", "scale/tuning"]


@pytest.mark.parametrize("name", ["missing", "tuning"])
def test_an_unknown_or_ambiguous_name_lists_the_choices(chosen, name):
    with pytest.raises(ConfigError, match="Choose from: index, maps/scan"):
        chosen(name)


def test_another_page_keeps_only_what_can_be_linked_to():
    glossary = "```{{glossary}}\ncarry\n{}\nkernel\n{}```\n"
    defined = glossary.format("  A state.\n  See {ref}`elsewhere`.\n", "  A program.\n")
    page = f"(words)=\n# Words\n\nSome prose.\n\n{defined}"
    assert outline(page) == "(words)=\n\n# Words\n\n" + glossary.format(
        "  …\n", "  …\n"
    )
