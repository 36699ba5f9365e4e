"""The explorer, in Chromium, by mouse, touch and keyboard."""

import copy
import re
import threading

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from werkzeug.serving import make_server

from decision_value.plots.moments import UNKNOWN, colouring
from dv_app.explorer.answering import Question, answer
from dv_app.explorer.finding import Search, _typed, find
from dv_app.explorer.server import create_app
from tests.kit import AWKWARD_NAMES, LAST

WAIT = {"timeout": 30_000}


@pytest.fixture(scope="module")
def explorer(results):
    server = make_server("127.0.0.1", 0, create_app(results), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


@pytest.fixture(scope="module")
def forward(results):
    ahead = pl.col("aim_x") > pl.col("x") + 12, pl.col("x") > 50, pl.col("restart").is_null()
    return results.decisions.filter(*ahead, type="pass", match_id=LAST, view="360").sort("dv").row(-1, named=True)


def settled(page):
    """The choice's DV, once the page has its answer."""
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", **WAIT)
    return float(page.locator("#actions tr:first-child td:nth-child(2)").inner_text().replace("−", "-"))


def on_screen(page, x, y):
    box = page.locator("#colours").bounding_box()
    return box["x"] + box["width"] * x / 105, box["y"] + box["height"] * (1 - y / 68)


def in_the_lane(row):
    return (row["x"] + row["aim_x"]) / 2, (row["y"] + row["aim_y"]) / 2


def test_a_drag_lowers_a_pass_is_marked_and_outlasts_undo_back_a_visit_and_a_reload(page, explorer, forward, results):
    page.goto(f"{explorer}#event={forward['event_id']}")
    real = settled(page)
    assert real == pytest.approx(forward["dv"], abs=6e-4)
    page.mouse.move(*on_screen(page, *results.moment(forward["event_id"]).opponents[-1][:2]))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *in_the_lane(forward)), steps=3)
    page.mouse.up()
    lowered = settled(page)
    assert lowered < real
    expect(page.locator("#readout")).to_contain_text(f"(was {real:.3f})")
    assert (page.is_visible("#edited"), page.locator(".ghost").count()) == (True, 1)

    def visit():
        for button in ("#next", "#previous"):
            title = page.inner_text("#title")
            page.click(button)
            expect(page.locator("#title")).not_to_have_text(title, **WAIT)

    for act, value in (
        (page.go_back, real),
        (page.go_forward, lowered),
        (lambda: page.keyboard.press("Control+z"), real),
        (lambda: page.keyboard.press("Control+Shift+z"), lowered),
        (visit, lowered),
        (page.reload, lowered),
    ):
        act()
        expect(page.locator("#edited")).to_be_visible(visible=value == lowered, **WAIT)
        assert settled(page) == value
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename.endswith("-edited.png")
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_finger_drags_a_player_and_not_the_page(browser, explorer, forward, results):
    page = browser.new_page(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)
    page.goto(f"{explorer}#event={forward['event_id']}")
    settled(page)
    page.locator("#board").scroll_into_view_if_needed()
    scrolled, ball = page.evaluate("scrollY"), results.moment(forward["event_id"]).ball
    (x, y), touch = on_screen(page, *ball), page.context.new_cdp_session(page)
    toward = 1 if ball[1] > 34 else -1
    path = [("touchStart", 0), *(("touchMove", toward * pixels) for pixels in range(10, 100, 10))]
    for kind, down in path:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y + down}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    settled(page)
    ghost, moved = (page.locator(f".{kind}.ball").bounding_box() for kind in ("ghost", "player"))
    assert moved["y"] - ghost["y"] == pytest.approx(toward * 90, abs=3)
    assert page.evaluate("scrollY") == scrolled
    expect(page.locator("#readout")).to_be_in_viewport()
    page.close()


def test_the_keyboard_moves_adds_values_and_removes_and_an_empty_goal_raises_a_shot(page, explorer, results):
    shots = results.decisions.filter(pl.col("restart").is_null(), pl.col("x") > 88, type="shot", view="360")
    page.goto(f"{explorer}#event={shots['event_id'][0]}")
    guarded, opponents = settled(page), page.locator(".player.opponents")
    count = opponents.count()
    page.focus("#save")
    for key in ("Tab", "Shift+ArrowLeft", "o", "Enter", "Tab", "ArrowUp", "ArrowUp", "d", "d"):
        page.keyboard.press(key)
    settled(page)
    assert (opponents.count(), page.locator(".ghost.teammates").count()) == (count + 1, 1)
    assert "Your pass" in page.inner_text("#actions")
    page.click("#reset")
    page.focus(".player.keeper")
    page.keyboard.press("Delete")
    assert settled(page) > guarded + 0.05
    page.click("#keeper")
    assert settled(page) == guarded
    page.focus("#pitch")
    for _ in range(14):
        page.keyboard.press("o")
    expect(page.locator("#error")).to_contain_text("no more than 14")
    assert (settled(page) > 0, opponents.count()) == (True, 13)


def test_no_number_is_stale_and_every_surface_has_its_legend(page, explorer, results):
    best = results.decisions.filter(regret=0, type="pass").row(0, named=True)
    page.goto(f"{explorer}#event={best['event_id']}")
    expect(page.locator("#readout")).to_contain_text("No other option was clearly better", **WAIT)
    expect(page.locator("#stops")).to_contain_text("or more")
    for surface, words in {"success": "off camera", "reward": "from 0 to 1", "optimal": "should go"}.items():
        page.select_option("#surface", surface)
        expect(page.locator("#label")).to_contain_text(words, **WAIT)
    assert page.request.get(explorer + page.get_attribute("#report", "href")).ok
    page.route("**/api/values", lambda route: route.abort())
    page.click("#next")
    expect(page.locator("#error")).to_contain_text("does not answer", **WAIT)
    assert (page.locator("#actions tr").count(), page.inner_text("#readout")) == (0, "No values.")


def test_the_finder(page, explorer, results):
    page.goto(explorer)
    settled(page)
    expect(page.locator("#search")).to_be_in_viewport()
    goals = len(results.decisions.filter(outcome="goal"))
    page.fill("#search", "goal")
    expect(page.locator("#count")).to_have_text(f"{min(goals, 40)} of {goals} goals")
    page.fill("#search", "ngolo v <script>")
    expect(page.locator("#count")).to_contain_text("mistakes")
    assert all(AWKWARD_NAMES[0] in text and "Kanté" in text for text in page.locator("#found li").all_inner_texts())
    page.fill("#search", "")
    page.select_option("#match", str(LAST))
    expect(page).to_have_url(re.compile(f"match={LAST}"))
    page.select_option("#order", "time")
    expect(page.locator("#count")).to_have_text(f"40 of {len(results.moves.filter(match_id=LAST))} moves")
    players = results.moves.filter(match_id=LAST)["player_id"].n_unique()
    assert (page.locator("#player option").count(), page.evaluate("window.hacked")) == (1 + players, None)


def test_on_a_phone_a_result_opens_with_the_same_surface_and_a_slipping_tap_moves_nobody(browser, explorer, results):
    page = browser.new_page(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)
    page.goto(explorer)
    settled(page)
    page.select_option("#surface", "xt")
    page.fill("#search", "goal")
    expect(page.locator("#count")).to_contain_text("goals")
    result = page.locator("#found a").last
    clock = result.inner_text().split()[0]
    result.tap()
    expect(page.locator("#title")).to_contain_text(clock, **WAIT)
    expect(page.locator("#found")).to_be_hidden()
    settled(page)
    assert page.input_value("#surface") == "xt"
    whole = page.locator("#colours").bounding_box()["width"]
    page.tap("#zoom")
    assert page.locator("#colours").bounding_box()["width"] > 1.5 * whole
    page.locator("#board").scroll_into_view_if_needed()
    box, touch = page.locator(".player.ball").bounding_box(), page.context.new_cdp_session(page)
    for kind, slip in (("touchStart", 0), ("touchMove", 7)):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": box["x"] + slip, "y": box["y"]}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#readout")).to_contain_text("Your pass", **WAIT)
    assert not page.is_visible("#edited")
    page.reload()
    expect(page.locator("#search")).to_have_value("goal", **WAIT)
    page.close()


def test_nothing_unasked_happens(page, explorer, forward, results):
    page.goto(f"{explorer}#event={forward['event_id']}")
    settled(page)
    for key in ("Tab", "Enter", "o", "ArrowLeft", "o", "Control+z", "Control+z"):
        page.keyboard.press(key)
    settled(page)
    with page.expect_response("**/api/moment/**"):
        page.go_back()
    settled(page)
    page.select_option("#tool", "remove")
    page.locator(".player.opponents").first.click(button="right", force=True)
    settled(page)
    assert not page.is_visible("#edited")
    expect(page.locator("#redo")).to_be_enabled()

    page.context.set_offline(True)
    page.select_option("#surface", "xt")
    expect(page.locator("#error")).to_be_visible(**WAIT)
    page.context.set_offline(False)
    expect(page.locator("#readout")).to_contain_text("Chosen", **WAIT)
    expect(page.locator("#error")).to_be_hidden()

    events = results.decisions.filter(match_id=LAST)["event_id"].to_list()
    page.evaluate("for (let step = 0; step < 5; step++) document.getElementById('previous').click()")
    assert f"event={events[events.index(forward['event_id']) - 5]}" in page.url


def test_a_match_is_found_by_its_stage_or_its_teams_and_a_player_by_his_opponent(results):
    stage = pl.when(match_id=LAST).then(pl.lit("Final")).otherwise(pl.lit("Semi-finals"))
    rows, matches, final = results.rows, results.matches.with_columns(stage=stage), results.moves.filter(match_id=LAST)
    results = copy.copy(results)
    results.rows = lambda name, *columns: matches if name == "matches" else rows(name, *columns)
    move = final.filter(pl.col("known_as") != pl.col("team_name")).row(0, named=True)

    def found(query):
        return pl.DataFrame(find(results, Search(q=query, order="time", limit=5000))["rows"])

    assert found(f"{move['competition']} final")["event_id"].to_list() == final["event_id"].to_list()
    both = found(f"{move['team_name']} {move['opponent']}")
    assert set(both["team_name"]) == {move["team_name"], move["opponent"]} == set(both["opponent"])
    his = found(f"{move['known_as']} v {move['opponent']}")
    assert (set(his["known_as"]), set(his["opponent"])) == ({move["known_as"]}, {move["opponent"]})


def test_the_names_about_a_v_are_not_mixed():
    pairs = [("Real Madrid", "Atletico Madrid"), ("Real Sociedad", "Atletico Madrid")]
    rows = [(index, *sides) for index, pair in enumerate(pairs) for sides in (pair, pair[::-1])]
    moves = pl.DataFrame(rows, ["match_id", "team_name", "opponent"], orient="row").with_columns(
        occasion=pl.lit("Liga")
    )
    assert _typed(moves, ["Real", "Madrid", "v", "Atletico", "Madrid"])["match_id"].to_list() == [0, 0]


def test_a_pass_that_arrived_out_of_sight_says_so_and_a_tie_is_not_better(results, forward):
    real = results.moment(forward["event_id"])
    alone = replace(real, teammates=[], decision=real.decision | {"completed": True})
    unseen = copy.copy(results)
    unseen.moment = lambda *_, **__: alone
    aim = forward["aim_x"], forward["aim_y"]
    actions = answer(unseen, Question(forward["event_id"], alone, passes=[aim])).actions
    assert actions["note"][0] == "the receiver is off camera" != actions["note"][-1]
    assert not actions["clearly_better"][-1]


def test_what_the_camera_missed_is_unknown_and_dv_is_coloured_about_zero(results, forward):
    moment = results.moment(forward["event_id"])
    half = replace(moment, visible_area=[(0, 0), (50, 0), (50, 68), (0, 68)])
    control = {"pitch_control": np.full((105, 68), 0.9)}
    unknown = (colouring("pitch_control", control, half)[0] == UNKNOWN).all(axis=-1)
    assert unknown[50:].all() and not unknown[:50].any()
    assert (
        colouring("pitch_control", control, replace(moment, seen=False, teammates=[], opponents=[], keeper=None))[0]
        == UNKNOWN
    ).all()
    colours, _ = colouring("dv", {"dv": np.linspace(0.01, 0.1, 105 * 68).reshape(105, 68)}, moment)
    assert (colours[..., 2] > colours[..., 0]).all()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("event=nonsense", "No valued decisions"),
        (f"event=a&match={'9' * 50}", "cannot be read"),
        ("event={}&players=%7B%22ba", "cut short"),
    ],
)
def test_a_bad_address_gets_a_plain_message(address, message, page, explorer, forward):
    page.goto(f"{explorer}#{address.format(forward['event_id'])}")
    expect(page.locator("#error")).to_contain_text(message, **WAIT)


def test_foreign_hosts_and_bad_questions_are_refused(results):
    client = create_app(results).test_client()
    assert client.get("/api/home", headers={"Host": "example.test"}).status_code == 400
    assert client.get("/report/../manifest.json").status_code == 404
    answer = client.post(
        "/api/values", json={"event_id": results.decisions["event_id"][0], "moment": {"ball": [500, 1]}}
    )
    assert (answer.status_code, "off the pitch" in answer.json["error"]) == (400, True)
