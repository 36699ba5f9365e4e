"""The report, in Chromium; its sentences; and clips."""

import io
import itertools
import re

import polars as pl
import pytest
from kloppy import sportscode
from playwright.sync_api import expect

from decision_value.football.match import Fixture
from decision_value.presenting.clips import clip_table
from decision_value.presenting.sportscode import sportscode_xml
from decision_value.presenting.wording import match_time
from decision_value.report.match import result_words
from decision_value.report.site import EXPLORER
from decision_value.valuing.goals import goal_table
from tests.kit import AWKWARD_NAMES, LAST, dv
from tests.stories import actions_of

PLAYERS = "report/season-9000-1-players.html"


def check(page, path):
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), path
    assert page.evaluate("[...document.querySelectorAll('svg')].every(svg => svg.children.length)"), path
    assert page.evaluate("window.hacked") is None
    text = page.inner_text("body")
    assert all(words in text for words in ("StatsBomb", "simulated data"))
    assert len(page.inner_text(".answer")) > 60
    assert not {"nan", "None", "inf"} & set(text.replace("None stands out", "").split()), path
    for link in page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))"):
        assert link.startswith(EXPLORER) or (
            page.query_selector(link) if link[0] == "#" else (path.parent / link).is_file()
        ), link
    return text


def test_every_kind_of_page_opens_from_disk_on_a_phone(page, home, results):
    page.set_viewport_size({"width": 375, "height": 800})
    kinds = {
        kind: sorted((home / "report").glob(f"{kind}*.html"))
        for kind in ("index", "trust", "season", "team", "briefing", "match", "player")
    }
    assert [len(paths) for paths in kinds.values()] == [1, 1, 1, 4, 4, 10, results.profiles["rank"].count()]
    texts = {kind: [check(page, path) for path in paths[:4]] for kind, paths in kinds.items()}
    assert all(name in texts["index"][0] and name in texts["season"][0] for name in AWKWARD_NAMES)
    assert all("for points per match" in text and "Of their last 5 matches they won" in text for text in texts["team"])
    assert "rate strongest" in texts["index"][0] and "In form:" in texts["index"][0]
    assert "Do not use it for" in texts["trust"][0]
    assert "doubly robust" in texts["trust"][0] and not re.search("model.based", texts["trust"][0])
    assert "could be anywhere from" in texts["player"][0]
    assert "'=1+1" in pl.read_csv(home / "report/data/season-9000-1-teams.csv")["team_name"]
    page.goto((home / PLAYERS).as_uri())
    expect(page.locator(".more-columns").first).to_be_visible()


def test_a_briefing_prints_on_two_pages(page, home):
    page.goto(next((home / "report").glob("briefing-*.html")).as_uri())
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) in (1, 2)


def test_a_match_page_has_every_goal_and_as_many_moves_as_are_wanted(page, home, results):
    match = results.matches.filter(match_id=LAST).row(0, named=True)
    page.goto((home / f"report/match-{LAST}.html").as_uri())
    assert page.locator(".timeline circle").count() == match["home_score"] + match["away_score"]
    while (more := page.locator("button:visible", has_text="Show more")).count():
        more.first.click()
    with_verdict = results.moves.filter(match_id=LAST).drop_nulls("verdict")
    assert page.locator(".moments figure:visible").count() == with_verdict.n_unique(["team_id", "spell", "verdict"])


def test_the_list_is_filtered_sorted_downloaded_and_the_same_after_back(page, home, results):
    page.goto((home / PLAYERS).as_uri())
    names, wingers = (
        page.locator(".players tr:visible td:first-child"),
        results.profiles.filter(position="winger"),
    )
    page.select_option("#position", "winger")
    assert names.all_inner_texts() == wingers["known_as"].to_list()
    page.click("th:text-is('Value added')")
    assert names.all_inner_texts() == wingers.sort("value_added_per_90", descending=True)["known_as"].to_list()
    least = wingers["minutes"].round().max()
    page.fill("#minutes", str(least))
    expected = wingers.filter(pl.col("minutes").round() >= least)
    with page.expect_download() as download:
        page.click("#download")
    saved = pl.read_csv(download.value.path())
    assert sorted(saved["Player"]) == sorted(expected["known_as"])
    assert saved["Choice (points, 50 is the average)"].max() == pytest.approx(100 * expected["rating"].max(), abs=0.05)
    order = names.all_inner_texts()
    page.click("header a")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(names).to_have_text(order)
        expect(page.locator("th[aria-sort]")).to_have_text("Value added")
    page.fill("#search", "nobody at all")
    expect(page.locator("#count")).to_have_text("No player fits that search.")
    page.select_option("#position", "")
    page.fill("#minutes", "0")
    page.fill("#search", "1+1")
    with page.expect_download() as download:
        page.click("#download")
    assert set(pl.read_csv(download.value.path())["Team"]) == {"'=1+1"}
    page.fill("#search", "ngolo kante")
    assert "N'Golo Kanté" in names.all_inner_texts()


def test_a_match_review_and_a_filtered_report(page, own_home, results):
    team = results.find_team("kanté")
    latest = results.decisions.filter(team_id=team)["match_id"][-1]
    dv("report", "--home", own_home, "--match", "latest", "--team", "Kanté")
    folder = own_home / f"report/match-{latest}-team-{team}"
    assert "Against their norms" in check(page, folder / "index.html")
    clips = pl.read_csv(folder / "data/moments.csv")
    assert set(clips["match_id"]) == {latest}
    assert results.decisions.join(clips, on="event_id", how="semi")["aim_confidence"].min() >= 0.5

    dv("report", "--home", own_home, "--last", 1, "--team", team)
    count = len(results.decisions.filter(pl.col("restart").is_null(), team_id=team, match_id=latest))
    assert f"{count} decisions in 1 match" in check(
        page, own_home / f"report/team-{team}-last-1/team-9000-1-{team}.html"
    )


def test_on_a_phone_the_list_shows_impact_under_headings_that_stay(page, home):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((home / PLAYERS).as_uri())
    page.locator(".players tr").last.locator("td").first.scroll_into_view_if_needed()
    page.locator(".scroll:has(.players)").scroll_into_view_if_needed()
    expect(page.locator("th:text-is('Impact')")).to_be_in_viewport(ratio=0.9)


def test_print_has_what_the_screen_folds_away(page, home):
    page.goto(next((home / "report").glob("team-*.html")).as_uri())
    folded = (
        "[...document.querySelectorAll('.moments figure, details dt, details table')].filter(e => !e.checkVisibility())"
    )
    assert page.evaluate(f"{folded}.length")
    page.evaluate(f"addEventListener('beforeprint', () => (window.unprinted = {folded}.length))")
    page.emulate_media(media="print")
    page.pdf()
    assert page.evaluate("window.unprinted") == 0
    assert not page.locator("details[open]").count()


def downloaded(page, kind):
    with page.expect_download() as download:
        page.click(f".video button[value={kind}]")
    data = download.value.path().read_bytes()
    return sportscode.load(io.BytesIO(data)).codes if kind == "xml" else pl.read_csv(data)


def test_a_match_and_a_scorer_offer_the_goals_and_their_moves_at_the_readers_offsets(page, home, results):
    ranked = results.profiles.drop_nulls("rank")
    goal = results.goals.filter(kind="goal", period=2).join(ranked, on="player_id", how="semi").row(0, named=True)
    goals, moves = (table.filter(match_id=goal["match_id"]) for table in (results.goals, results.moves))
    page.goto((home / f"report/match-{goal['match_id']}.html").as_uri())
    page.fill(".video input[name='1']", "30")
    page.fill(".video input[name='2']", "50:00")
    codes, table, offsets = downloaded(page, "xml"), downloaded(page, "csv"), {(None, 1): 30, (None, 2): 3000}
    ends = [code.end_timestamp.total_seconds() for code in codes if code.code == "Goals"]
    assert ends == pytest.approx(
        [offsets[None, period] + at + 5 for period, at in goals["period", "seconds"].rows()], abs=0.02
    )
    assert [code.timestamp.total_seconds() for code in codes] == pytest.approx(table["start"].to_list())
    in_terminal = clip_table(moves, results.decisions, offsets).join(table, on="move")
    assert set(moves.drop_nulls("verdict")["move"]) | set(moves.filter(outcome="goal")["move"]) < set(
        in_terminal["move"]
    )
    assert (in_terminal["start"] - in_terminal["start_right"]).abs().max() < 0.011
    assert {code.labels["Data"] for code in codes} == {"simulated"}
    assert not any(name.startswith("=") for name in table["team_name"])

    page.goto((home / f"report/player-9000-1-{goal['player_id']}.html").as_uri())
    page.select_option(".video select", str(goal["match_id"]))
    assert (
        downloaded(page, "csv")
        .filter(code="Goals")["end"]
        .is_between(3004.9 + goal["seconds"], 3005.1 + goal["seconds"])
        .any()
    )
    page.fill(".video input[name='2']", "soon")
    assert not page.evaluate("document.querySelector('.video').checkValidity()")


def test_no_names_overlap_in_a_network_however_close_the_players_stand(page, home):
    page.goto(next((home / "report").glob("briefing-*.html")).as_uri())
    people = [{"at": [70 + n % 3, 30 + n // 3], "name": f"Long Name {n}"} for n in range(9)]
    page.evaluate("people => Pitch.draw(document.querySelector('.pitch'), {links: [], people})", people)
    boxes = [tag.bounding_box() for tag in page.locator(".pitch").first.locator(".tag").all()]
    for one, other in itertools.combinations(boxes, 2):
        assert abs(one["x"] - other["x"]) >= one["width"] - 2 or abs(one["y"] - other["y"]) >= one["height"] - 2


@pytest.mark.parametrize(
    ("period", "seconds", "clock", "said"),
    [
        (1, 2699.9, "44:59", "44:59"),
        (1, 2813, "46:53", "45+2"),
        (2, 113, "46:53", "46:53"),
        (2, 2700, "90:00", "90+1"),
        (4, 1085, "123:05", "120+4"),
    ],
)
def test_stoppage_time_is_said_as_added_minutes(period, seconds, clock, said):
    assert match_time({"period": period, "seconds": seconds, "clock": clock}) == said


def test_own_goals_extra_time_and_shoot_outs_are_named():
    goals = goal_table(actions_of("goal own-goal | | | | goal GOAL goal SHOT"), Fixture(1, 1, 1, "", 1, "A", 2, "B"))
    assert goals["kind", "team_id"].head(3).rows() == [("goal", 1), ("own_goal", 2), ("shoot_out", 1)]
    match = {"home_team": "A", "away_team": "B", "home_score": 1, "away_score": 1, "home_team_id": 1, "away_team_id": 2}
    assert result_words(match, goals, True) == "A and B drew 1–1 after extra time, and A won the shoot-out 2–1."


def test_namesakes_are_codes_of_their_own(results):
    clips = clip_table(results.moves, results.decisions, {}).head(5)
    clips = clips.with_columns(
        known_as=pl.Series(["Silva", "Silva", "Silva", "Silva", "Kane"]),
        team_name=pl.Series(["Home", "Away", "Away", "Home", "Home"]),
        player_id=pl.Series([1, 2, 3, 1, 4]),
    )
    codes = [code.code for code in sportscode.load(io.BytesIO(sportscode_xml(clips))).codes]
    assert codes == ["Silva (Home)", "Silva (Away) (2)", "Silva (Away) (3)", "Silva (Home)", "Kane"]


def test_clips_read_back_with_kloppy_and_each_move_is_there_once(home, results, tmp_path):
    chosen = ["--home", home, "--verdict", "good", "--verdict", "mistake", "--lead-in", 4, "--lead-out", 3]
    dv("clips", tmp_path / "clips.xml", *chosen, "--match", LAST, "--offset", "1=30", "--offset", "2=50:00")
    moves, codes = results.moves.drop_nulls("verdict"), sportscode.load(str(tmp_path / "clips.xml")).codes
    assert len(codes) == len(moves.filter(match_id=LAST))
    for code, move in zip(codes, moves.filter(match_id=LAST).rows(named=True), strict=True):
        offset, times = {1: 30, 2: 3000}[move["period"]], (code.timestamp, code.end_timestamp)
        wanted = offset + move["start_seconds"] - 4, offset + move["seconds"] + 3
        assert [time.total_seconds() for time in times] == pytest.approx(wanted, abs=0.01)
        assert (code.code, code.labels["Team"], code.labels["Verdict"]) == (
            move["known_as"],
            move["team_name"],
            move["verdict"],
        )
    dv("clips", tmp_path / "clips.CSV", *chosen, "--where", "regret > 0.02")
    assert len(pl.read_csv(tmp_path / "clips.CSV")) == len(moves.filter(pl.col("regret") > 0.02))
