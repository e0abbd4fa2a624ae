"""The list of fields, the tables of their statuses, and the page that is made from them."""

import csv

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.schema import known_fields, walk
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.support import addons, software, status

from support import field_reference
from support.planning import REPOSITORY

FIELDS_OF_KOPS = REPOSITORY.parent / "shared/facts/manifest-fields.tsv"


def test_the_page_of_fields_is_current():
    assert field_reference.PAGE.read_text() == field_reference.page(), "Run tests/support/field_reference.py."


@pytest.mark.parametrize("kind", known_fields())
def test_each_entry_names_a_field_and_has_one_status(kind):
    entries = [
        path
        for table in status.TABLES
        for listed in (
            table.HONOURED.get(kind, "").split(),
            table.OBSOLETE.get(kind, {}),
            table.UNSUPPORTED.get(kind, {}),
        )
        for path in listed
    ]
    assert set(entries) - {path for path, _ in walk(known_fields()[kind]["spec"])} == set()
    assert [path for path in set(entries) if entries.count(path) > 1] == []
    for table in (addons, software):
        assert table.ACCEPTED.get(kind, {}).keys() <= table.UNSUPPORTED.get(kind, {}).keys()


@pytest.mark.skipif(not FIELDS_OF_KOPS.exists(), reason="needs the list of kOps' fields")
def test_every_field_of_kops_is_known():
    known = {(kind, path) for kind, fields in known_fields().items() for path, _ in walk(fields)}
    rows = csv.DictReader(FIELDS_OF_KOPS.read_text().splitlines(), delimiter="\t")
    assert {(row["kind"], row["path"]) for row in rows if row["path"].startswith("spec.")} - known == set()
