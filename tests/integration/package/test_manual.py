"""The manual keeps up with the product."""

import re

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import VARIABLES

from support.plugin_reference import PAGE, REPOSITORY, page

README = REPOSITORY / "README.md"
PAGES = sorted(REPOSITORY.glob("docs/*.md"))


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    assert PAGE.read_text() == page()


def test_every_variable_playbook_and_page_is_listed():
    variables, readme = (REPOSITORY / "docs/variables.md").read_text(), README.read_text()
    assert [name for name in VARIABLES if f"`{name}`" not in variables] == []
    assert [file.name for file in REPOSITORY.glob("playbooks/*.yml") if f"`{file.stem}`" not in readme] == []
    assert [file.name for file in PAGES if f"docs/{file.name}" not in readme] == []


@pytest.mark.parametrize("file", [README, *PAGES], ids=lambda file: file.name)
def test_every_link_leads_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists() and (not anchor or anchor in anchors(target.read_text())), f"{path}#{anchor}"
