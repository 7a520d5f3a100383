"""A jazz project and a sonata project, each from import to release in a browser. Figures are worked out here."""

import csv
import io
import json
import re
import zipfile
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

from analysis import formats
from analysis.release.tables import SEGMENTS_TABLE, SONGS_TABLE
from analysis.scheme import TEMPLATES
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Project, Song
from tests.support.axe import serious_findings
from tests.support.corpora import DATA, needs_data
from tests.support.editing import open_editor, press, ready, stored
from tests.support.world import World, audio_bytes

JSD = DATA / "published/jsd/data/annotations_csv"
TUNE = "ArtBlakey_DownUnder_Orig"


@pytest.fixture
def world(transactional_db):
    return World()


def start(page, name, template, folder):
    """Make a project from a template, and import a folder into it."""
    page.goto("/new-project/")
    page.get_by_label("Name", exact=True).fill(name)
    page.locator(f"[name=template][value={template}]").check()
    page.get_by_role("button", name="Create project").click()
    page.goto(f"/projects/{name}/files/")
    page.locator("#folder").set_input_files(folder)
    for finished in (page.get_by_role("button", name="Import"), page.get_by_role("link", name="Check for faults")):
        expect(finished.or_(page.get_by_role("progressbar")).first).to_be_visible()
        page.wait_for_url(re.compile(r"/\d+/"))
        run_queued()
        finished.click()
    run_queued()
    expect(page.get_by_role("progressbar")).to_have_count(0)  # A page that waits reloads itself, which stops a `goto`.
    return Project.objects.get(slug=name)


def choose_truth(page, song, annotation):
    page.goto(f"/songs/{song.pk}/curation/")
    row = page.get_by_role("row").filter(has=page.locator(f"a[href$='/{annotation.pk}/']"))
    row.get_by_role("button").click()
    expect(page.locator(".notice.success").last).to_contain_text("Ground truth")


def released(page, name):
    """The files of a release that is made with the form's defaults."""
    page.goto(f"/projects/{name}/releases/new/")
    page.get_by_label("Authors").fill("Example Lab")
    page.get_by_label("Licence").fill("CC0-1.0")
    page.get_by_role("button", name="Freeze the release").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_queued()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        return {path.partition("/")[2]: archive.read(path) for path in archive.namelist()}


def table(data, **options):
    return list(csv.DictReader(io.StringIO(data.decode()), **options))


def figure(files, level, title):
    """A mean in the datasheet's table of agreement."""
    sheet = files["DATASHEET.md"].decode()
    return float(re.search(rf"^\| {level} \| {title}[^|]*\| ([\d.]+) \|", sheet, re.MULTILINE | re.IGNORECASE)[1])


def over_time(first, second, score):
    """The mean of `score` on two lists of (start, end, value), by the seconds that each two rows share."""
    pairs = [(min(a[1], b[1]) - max(a[0], b[0]), score(a[2], b[2])) for a in first for b in second]
    shared = [(seconds, value) for seconds, value in pairs if seconds > 0 and value is not None]
    return sum(seconds * value for seconds, value in shared) / sum(seconds for seconds, _ in shared)


def grouping_and_boundaries(first, second):
    """mir_eval's pairwise F, and its boundary F at 3 s without the boundaries within 2 s of either end."""
    import mir_eval

    (one, ones), (two, twos) = ((np.array([r[:2] for r in rows]), [r[2] for r in rows]) for rows in (first, second))
    inner = [np.array([start for start, _ in spans if 2 < start < spans[-1, 1] - 2]) for spans in (one, two)]
    return mir_eval.segment.pairwise(one, ones, two, twos)[2], mir_eval.onset.f_measure(*inner, window=3)[0]


def shown_agreement(page, song):
    page.goto(song.get_absolute_url())
    return float(page.locator("strong.figure").first.inner_text())


@needs_data("published/jsd")
def test_a_jazz_project_on_jsd(world, visit):
    given = {
        path.stem: [
            (float(row["segment_start"]), float(row["segment_end"]), row["label"], row["instrument"])
            for row in table(path.read_bytes(), delimiter=";")
        ]
        for path in JSD.glob("*.csv")
    }
    page = visit(world.owner)
    project = start(page, "jazz", "jazz", JSD)
    song, theirs = project.songs.get(name=TUNE), given[TUNE]

    # A second opinion knows only the first theme, one long solo, and the last theme.
    solos = [row for row in theirs if row[2].startswith("solo")]
    times = [0, round(solos[0][0] + 1), round(solos[-1][1] - 5), theirs[-1][1]]
    said = [("theme", "tp, ts"), (solos[0][2], solos[0][3]), ("theme", "")]
    ours = [(*span, *words) for span, words in zip(pairwise(times), said, strict=True)]
    project.admit(world.annotator, "annotator")
    editor, _ = open_editor(visit, world.annotator, song)
    press(editor, f"@{times[1]} s @{times[2]} s Home 2 Shift+A")
    editor.keyboard.type(f"tp,ts\ne{solos[0][2]}\n")
    press(editor, "Shift+A")
    editor.keyboard.type(f"{solos[0][3]}\nk2")
    expect(editor.get_by_label("Instrument, segment 1")).to_have_value("tp, ts")
    assert serious_findings(editor) == []
    with editor.expect_navigation():
        press(editor, "Control+Enter")
    run_queued()

    def shared_players(*texts):
        one, two = (set(filter(None, map(str.strip, text.split(",")))) for text in texts)
        return len(one & two) / len(one | two) if one | two else None

    names = over_time(theirs, ours, str.__eq__)
    players = over_time(*([(a, b, who) for a, b, _, who in rows] for rows in (theirs, ours)), shared_players)
    grouping, boundaries = grouping_and_boundaries(theirs, ours)
    assert 0 < names < 1 and 0 < players < 1
    assert shown_agreement(page, song) == pytest.approx((grouping + boundaries + names + players) / 4, abs=0.006)

    choose_truth(page, song, Annotation.objects.get(song=song, source__isnull=False))
    files = released(page, "jazz")
    expected = {"Label acc": names, "Pairwise F": grouping, r"Boundary F \(3": boundaries, "[^|]*instrument": players}
    for title, value in expected.items():
        assert figure(files, "form", title) == pytest.approx(value, abs=0.002)
    rows = defaultdict(list)
    for row in table(files[SEGMENTS_TABLE]):
        assert row["level"] == "form"
        if row["song"] != TUNE or row["ground_truth"].casefold() == "true":
            rows[row["song"]].append((row["label"], row["instrument"]))
    lasting = {name: [row[2:] for row in own if row[1] > row[0]] for name, own in given.items()}
    assert sorted(rows.values()) == sorted(lasting.values()) and len(rows) == len(given) > 100
    sides = defaultdict(set)
    for row in table(files[SONGS_TABLE]):
        sides[row["name"].split("_")[1].casefold()].add(row["split"])
    assert len(sides) < len(given) and all(len(splits) == 1 for splits in sides.values())
    assert formats.read_bytes("a.jams", files[f"ground_truth/{TUNE}.jams"]).song.scheme == TEMPLATES["jazz"].scheme


SONATA = """song,annotator,level,start,end,label,ends_after
first,{who},form,0,16,exposition,1
first,{who},form,16,48,coda,
first,{who},key,0,{change},C,
first,{who},key,{change},48,G,
first,{who},cadences,7,7,HC,
first,{who},cadences,{close},{close},{cadence},
"""


def test_a_sonata_project_with_marks_a_free_level_and_two_performances(world, visit, tmp_path):
    (folder := tmp_path / "sonatas").mkdir()
    (folder / "first.flac").write_bytes(audio_bytes(shape="A C B"))
    (folder / "second.flac").write_bytes(audio_bytes(shape="A+2*1.2 C+2*1.2 B+2*1.2"))
    (folder / "ann.csv").write_text(SONATA.format(who="ann", change=6, close=15, cadence="PAC"))
    (folder / "bob.csv").write_text(SONATA.format(who="bob", change=12, close=15.4, cadence="IAC"))
    page = visit(world.owner)
    project = start(page, "sonatas", "classical", folder)
    first, second = project.songs.order_by("name")

    # Boundaries, grouping and names of the form agree; the keys do for 42 s of 48; one cadence of two has one label.
    assert shown_agreement(page, first) == pytest.approx((1 + 1 + 1 + 42 / 48 + 1 / 2) / 5, abs=0.006)
    expect(page.locator(".timeline-mark")).to_have_text(["HC", "PAC", "HC", "IAC"])

    page.goto(f"/songs/{first.pk}/curation/")
    page.get_by_role("button", name="Adjudicate").click()
    press(ready(page), "n")
    for _ in range(8):
        if "Everything is decided" in (question := page.locator("#dispute h3").inner_text()):
            break
        side = page.locator("#dispute button", has_text="PAC" if "Which mark" in question else "As annotation 1").last
        press(page, side.locator("kbd").inner_text())
    expect(page.locator("#dispute h3")).to_have_text("Everything is decided")
    press(page, "Control+Enter")
    expect(page.locator(".notice.success")).to_contain_text("Ground truth: adjudicated")
    truth = Song.objects.get(pk=first.pk).ground_truth.structure
    assert (truth.marks[0].times, truth.marks[0].labels) == ([7, pytest.approx(15.2)], ["HC", "PAC"])
    assert truth["key"].labels == ["C", "G"] and truth["key"].times[1] in (6, 12)

    page.goto(f"/songs/{first.pk}/performances/")
    page.locator("select[name=to]").select_option(str(second.pk))
    with page.expect_navigation():
        page.get_by_role("button", name="Transfer").click()
    run_queued()
    page.get_by_role("button", name="Check in the editor").click()
    checked = Annotation.objects.get(pk=re.search(r"/(\d+)/", ready(page).url)[1])
    press(page, "p")
    if page.locator("#question[open]").count():
        press(page, "Enter")
    expect(page.locator(".editor-message")).to_contain_text("Started from the proposal")
    # The check adds a last cadence, and takes back a stray one.
    press(page, "q q @19 z 1 @2 z Backspace")
    carried = stored(page, checked)
    assert serious_findings(page) == []
    with page.expect_navigation():
        press(page, "Control+Enter")

    choose_truth(page, second, checked)
    files = released(page, "sonatas")
    assert figure(files, "key", "Label acc") == 0.875 and figure(files, "form", "Label acc") == 1
    assert [figure(files, "cadences", title) for title in ("Mark F", "[^|]*label")] == [1, 0.5]
    assert len({row["split"] for row in table(files[SONGS_TABLE])}) == 1
    assert formats.read_bytes("a.jams", files["ground_truth/first.jams"]).song.readings[0].structure == truth
    assert formats.read_bytes("a.jams", files["ground_truth/second.jams"]).song.readings[0].structure == carried
    assert carried.names == ["form", "key"] and carried["form"].labels == ["exposition", "coda"]
    assert carried["form"].times[1] == pytest.approx(16 / 1.2, abs=0.25)
    assert carried["form"].segments[0].ends_after == pytest.approx(1 / 1.2, abs=0.25)
    assert carried["key"].times[1] == pytest.approx(truth["key"].times[1] / 1.2, abs=0.25)
    assert carried.marks[0].labels == ["HC", "PAC", "PAC"]
    assert carried.marks[0].times == pytest.approx([7 / 1.2, 15.2 / 1.2, 19], abs=0.25)
    assert json.loads(files["manifest.json"])["release"]["project"]["scheme"] == project.scheme.to_dict()
