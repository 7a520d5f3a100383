"""axe-core on every page of the role-by-endpoint table, which has to list every page there is."""

import pytest
from django.urls import reverse

from annotator.urls import AREAS
from tests.annotator.test_roles import ROWS
from tests.browser.axe import serious_findings
from tests.world import client_for

NAMES = {pattern.name for area in AREAS for pattern in area.pages}
#: The first row of each address that someone may open.
PAGES = {row.name: row for row in reversed(ROWS) if row.name in NAMES and row.method == "GET" and row.allowed}


@pytest.mark.parametrize("name", sorted(PAGES))
def test_no_page_has_a_serious_fault_of_accessibility(visit, world, name):
    row = PAGES[name]
    role = next(role for role in ("anonymous", "owner", *sorted(row.allowed)) if role in row.allowed)
    world.actor = getattr(world, role, None)
    answer = client_for(world.actor).get(reverse(name, args=row.args(world)), row.data(world))
    assert answer.status_code < 400
    # A download is no page, and where a redirect leads has a row of its own.
    if answer.status_code == 200 and answer["Content-Type"].startswith("text/html"):
        page = visit(world.actor, answer.wsgi_request.get_full_path())
        if page.locator(".editor").count():
            page.wait_for_selector(".editor[data-ready]")
        assert serious_findings(page) == []
