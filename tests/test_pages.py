"""The report and the explorer, in Chromium."""

import threading

import polars as pl
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from dv_app.explorer.server import create_app
from tests.kit import AWKWARD_NAMES, LAST, dv


@pytest.fixture
def page(browser):
    opened, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:", "http://127.0.0.1")) or problems.append(r.url)
    )
    yield opened
    assert not problems
    opened.close()


def check(page, path):
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), path
    assert page.evaluate("window.hacked") is None
    text = page.inner_text("body")
    assert all(words in text for words in ("StatsBomb", "Ratings cover open play", "simulated data"))
    assert not {"nan", "None", "inf"} & set(text.split())
    for link in page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))"):
        assert link.startswith("#") or (path.parent / link).is_file(), link
    return text


def test_every_page_opens_from_disk_on_a_phone(page, home, results):
    page.set_viewport_size({"width": 375, "height": 800})
    texts = {path.name: check(page, path) for path in (home / "report").glob("*.html")}
    assert len(texts) == 7
    assert all(name in texts["index.html"] and name in texts["season-9000-1-players.html"] for name in AWKWARD_NAMES)
    listed = [line.split("\t")[0] for line in texts["season-9000-1-players.html"].splitlines() if "\twinger\t" in line]
    assert listed == results.profiles.filter(position="winger")["known_as"].to_list()
    assert "'=1+1" in pl.read_csv(home / "report/data/season-9000-1-teams.csv")["team_name"]


def test_players_can_be_searched_and_sorted(page, home):
    page.goto((home / "report/season-9000-1-players.html").as_uri())
    page.select_option("#position", "striker")
    page.click("th:text-is('Risk taken')")
    counts = [
        float(cell.get_attribute("data-value")) for cell in page.locator("tbody tr:visible td:nth-child(14)").all()
    ]
    assert len(counts) == 4
    assert counts == sorted(counts, reverse=True)
    page.fill("#search", "kante")
    assert page.locator("tbody tr:visible td:first-child").all_inner_texts() == ["N'Golo Kanté"]


def test_a_match_review_and_a_filtered_report(page, own_home, results):
    team = results.find_team("kanté")
    latest = results.decisions.filter(team_id=team)["match_id"][-1]
    dv("report", "--home", own_home, "--match", "latest", "--team", "Kanté")
    folder = own_home / f"report/match-{latest}-team-{team}"
    assert "Best moves" in check(page, folder / "index.html")
    clips = pl.read_csv(folder / "data/moments.csv")
    assert set(clips["match_id"]) == {latest}
    assert results.decisions.join(clips, on="event_id", how="semi")["aim_confidence"].min() >= 0.5

    dv("report", "--home", own_home, "--last", 1, "--team", team)
    count = len(results.decisions.filter(pl.col("restart").is_null(), team_id=team, match_id=latest))
    assert f"{count} decisions in 1 match" in check(
        page, own_home / f"report/team-{team}-last-1/team-9000-1-{team}.html"
    )


@pytest.fixture
def explorer(results):
    server = make_server("127.0.0.1", 0, create_app(results), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


def test_a_dragged_defender_lowers_a_pass_and_the_address_remembers(page, explorer, results):
    forward = results.decisions.filter(
        pl.col("aim_x") > pl.col("x") + 12, pl.col("x") > 50, type="pass", match_id=LAST, view="360"
    )
    row = forward.sort("dv").row(-1, named=True)
    value = page.locator("#actions tr:first-child td:nth-child(2)")

    def settled():
        expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=30_000)
        return float(value.inner_text().replace("−", "-"))

    def on_screen(x, y):
        box = page.locator("#colours").bounding_box()
        return box["x"] + box["width"] * x / 105, box["y"] + box["height"] * (1 - y / 68)

    page.goto(f"{explorer}#event={row['event_id']}")
    assert settled() == pytest.approx(100 * row["dv"], abs=0.006)
    page.mouse.move(*on_screen(*results.moment(row["event_id"]).opponents[-1][:2]))
    page.mouse.down()
    page.mouse.move(*on_screen((row["x"] + row["aim_x"]) / 2, (row["y"] + row["aim_y"]) / 2), steps=3)
    page.mouse.up()
    lowered = settled()
    assert lowered < 100 * row["dv"] - 0.05

    page.mouse.click(*on_screen(3, 3))
    expect(page.locator("#actions tr")).to_have_count(3)
    for surface in ("selection", "success", "reward", "optimal", "pitch_control"):
        page.select_option("#surface", surface)
        settled()
    expect(page.locator("#label")).to_contain_text("pitch control")
    page.reload()
    assert settled() == pytest.approx(lowered, abs=0.02)
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_the_explorer_finds_players_and_steps_through_a_possession(page, explorer):
    page.goto(explorer)
    expect(page.locator("#actions tr")).to_have_count(2, timeout=30_000)
    page.fill("#search", "<script>")
    expect(page.locator("#found li").last).to_contain_text(f"{AWKWARD_NAMES[0]} v")
    before = page.inner_text("#title")
    page.locator("#previous:enabled, #next:enabled").first.click()
    expect(page.locator("#title")).not_to_have_text(before)
    assert page.evaluate("window.hacked") is None


def test_the_explorer_refuses_foreign_hosts_and_bad_questions(results):
    client = create_app(results).test_client()
    assert client.get("/api/home", headers={"Host": "example.test"}).status_code == 400
    answer = client.post(
        "/api/values", json={"event_id": results.decisions["event_id"][0], "moment": {"ball": [500, 1]}}
    )
    assert (answer.status_code, "off the pitch" in answer.json["error"]) == (400, True)
