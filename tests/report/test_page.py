"""The page of `--html`, as Chromium shows it."""

import shutil
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[2] / "corpus"
HOSTILE = "</title></style><script>document.title='run'</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no chromium")
    )
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def shown(browser, waveproof, tmp_path):
    def show(*arguments):
        file, page, fetched = tmp_path / "new/page.html", browser.new_page(), []
        page.status = waveproof(*arguments, "-j0", "--html", file).status
        page.on("request", lambda request: fetched.append(request.url))
        page.on("console", lambda message: fetched.append(message.text))
        page.goto(file.as_uri())
        assert fetched == [file.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return show


def style(element, name):
    return element.evaluate(f"element => getComputedStyle(element).{name}")


def test_verify_shows_the_diff_the_cfg_and_the_bad_lane(shown):
    case = CORPUS / "founding/sdwa-move-out-of-loop"
    page = shown("verify", case / "before.mir", case / "after.mir", "--mcpu=gfx900")
    assert page.status == 1
    assert page.locator("#verdicts .badge").all_inner_texts() == ["refuted"]
    assert "V_OR_B32" in page.locator(".diff .old").last.inner_text()
    assert "V_ADD_U16_sdwa" in page.locator(".diff .new").inner_text()
    graph = page.locator("svg.cfg").last
    assert (graph.locator(".block").count(), graph.locator(".edge.taken").count()) == (3, 3)
    assert graph.locator(".blamed text").text_content().startswith("bb.2")
    row = page.locator(".wave .parted").last
    assert "dst_sel:WORD_0" in row.inner_text() and row.locator(".lane").count() == 64
    bad, active, off = (row.locator(".lane").nth(lane) for lane in (0, 1, 2))
    assert len({style(lane, "backgroundColor") for lane in (bad, active, off)}) == 3
    assert bad.bounding_box()["width"] > 1.5 * active.bounding_box()["width"]


def test_batch_lists_the_wrong_first_and_links_to_each(shown):
    cases = ("founding/remat-readlane-ok", "data/peephole-fmaak-two-literals")
    page = shown("batch", *(CORPUS / case for case in cases))
    assert page.locator("#verdicts .badge").all_inner_texts() == ["illegal", "proved"]
    assert "literal-limit" in page.locator("details dl").first.inner_text()
    assert not page.locator(".diff").last.is_visible()
    page.locator("#verdicts a").last.click()
    page.locator(".diff").last.wait_for(state="visible")


def test_passes_has_a_diff_for_each_stage_of_a_log(shown, samples):
    page = shown("passes", samples.write("llc.log", samples.log(samples.WRONG)), "--mcpu=gfx900")
    passes = page.locator("#verdicts td:nth-child(3)").all_inner_texts()
    assert passes == ["si-shrink-instructions", "machine-cse"]
    assert (page.locator(".diff").count(), page.locator(".wave").count()) == (2, 2)


def test_text_from_the_input_stays_text(shown, samples):
    name = HOSTILE.replace("'", "''")
    files = (
        samples.write(file, samples.yaml(**{f"'{name}'": instruction}))
        for file, instruction in (('"><b>.mir', samples.ORIGINAL), ("<i>.mir", samples.WRONG))
    )
    page = shown("verify", *files, "--mcpu=gfx900")
    assert page.title() == "waveproof verify"
    assert page.locator("script, img, #verdicts i").count() == 0
    assert page.locator("#verdicts a").inner_text() == HOSTILE


def test_a_folder_is_no_place_for_the_page(waveproof, samples, tmp_path):
    ran = waveproof("verify", *samples.pair(samples.RIGHT), "--mcpu=gfx900", "--html", tmp_path)
    assert ran.status == 2 and "folder" in ran.err
