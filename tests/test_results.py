"""What a whole run leaves, and the commands that read it."""

import io
import json

import numpy as np
import polars as pl
import pytest
from matplotlib.path import Path as Polygon

from decision_value import pitch
from decision_value.errors import SettingsError
from decision_value.football.actions import IS_OPEN_PLAY, IS_SEEN
from decision_value.football.rasters import CONTROL, read_shard
from decision_value.pipeline import graph
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.steps import matches
from decision_value.pipeline.steps.values import decision_values
from decision_value.pipeline.workspace import Workspace
from decision_value.store.home import Home
from decision_value.valuing import values as valuing
from dv_resources.instance import open_instance
from dv_resources.tracking import MlflowResource
from tests.kit import FIRST, LAST, ROOT, dv, edit, file_of, read, stamps, table, write

INTERVALS = " ".join(f"{value} {value}_low {value}_high" for value in ("dv", "advantage", "regret"))
COLUMNS = {
    "matches": "match_id status reason frame_coverage",
    "decisions": "match_id action_id event_id split date period clock score opponent outcome team_id "
    "team_name player_id "
    "player_name "
    "position type x y end_x end_y aim_x aim_y aim_confidence reward realised_return dv state_value "
    "advantage execution "
    "best_type best_x best_y best_dv regret model_version",
    "teams": f"team_id team_name decisions {INTERVALS}",
    "players": f"team_id player_id player_name position decisions {INTERVALS}",
    "zones": f"team_id zone decisions {INTERVALS}",
    "passes": "match_id event_id selection_log_prob success_probability",
    "scorecard": "model metric value low high n",
}


@pytest.mark.parametrize("name", COLUMNS)
def test_tables_have_their_public_columns(name, home):
    found = table(home, name)
    assert len(found)
    assert {"competition_id", "season_id", *COLUMNS[name].split()} <= set(found.columns)


def test_the_four_numbers_are_what_the_docs_say(results):
    rows = results.decisions
    metres = np.hypot(rows["end_x"] - rows["x"], rows["end_y"] - rows["y"])
    is_touch = (rows["type"] == "carry") & (metres < 3)
    assert is_touch.any()
    np.testing.assert_allclose(rows["advantage"], np.where(is_touch, 0, rows["dv"] - rows["state_value"]))
    np.testing.assert_allclose(rows["execution"].filter(is_touch), rows["value_added"].filter(is_touch))
    np.testing.assert_allclose(rows["regret"], rows["best_dv"] - rows["dv"], atol=1e-12)
    keep = rows["keep_probability"]
    np.testing.assert_allclose(
        rows["dv"], keep * rows["value_if_kept"] + (1 - keep) * rows["value_if_lost"], atol=1e-12
    )
    np.testing.assert_allclose(rows["realised_return"], rows["net_xg"], atol=1e-9)
    assert rows["regret"].min() == 0
    lost = rows.filter(~is_touch, "terminal", ~pl.col("kept"), pl.col("type") != "shot")
    np.testing.assert_allclose(lost["execution"], lost["value_if_lost"] - lost["dv"])
    inner = rows.with_columns(after=pl.col("state_value").shift(-1).over("match_id", "spell")).filter(
        ~is_touch, ~pl.col("terminal"), *(pl.col("restart").shift(by).ne_missing("penalty") for by in (0, -1))
    )
    np.testing.assert_allclose(inner["execution"], inner["reward"] + inner["after"] - inner["dv"], atol=1e-12)


def test_restarts_and_decisions_without_a_frame_are_valued_and_a_move_is_judged_once(results):
    rows, moves = results.decisions, results.moves
    assert {"kick_off", "goal_kick", "throw_in", "corner", "free_kick"} <= set(rows["restart"])
    unseen = rows.filter(view="events")
    assert unseen["dv"].count() > 0 == unseen["regret"].count() == unseen["best_type"].count()
    assert len(moves) == rows.n_unique(["match_id", "move"])
    assert moves["choice"].count() == rows["choice"].count()
    assert set(moves["verdict"]) == {"good", "mistake", None}
    assert "goal" not in moves.filter(verdict="mistake")["outcome"]
    assert moves.filter(cause="choice")["explanation"].str.contains(r"\d%.*; .*\d%.* would have gained ").all()


def test_every_event_and_action_is_accounted_for(results, league):
    assert results.accounting.filter(of="event", match_id=FIRST)["count"].sum() == len(read(file_of(league, "events")))
    assert results.accounting.filter(of="action")["count"].sum() == results.matches["actions"].sum()
    assert results.matches["decisions"].sum() == len(results.decisions)
    for name in ("teams", "players", "zones", "conceded", "team_actions"):
        assert results.table(name)["decisions"].sum() + results.restarts["decisions"].sum() == len(results.decisions), (
            name
        )


def test_conceded_zones_are_the_defending_teams_own(results):
    team = results.teams["team_id"][0]
    faced = results.decisions.filter(IS_OPEN_PLAY, opponent_id=team, zone="attacking left")
    assert results.conceded.filter(team_id=team, zone="defensive right")["dv"][0] == pytest.approx(faced["dv"].mean())


def test_the_scorecard_is_on_held_out_decisions_beside_the_peers(results):
    rows = results.scorecard.filter(metric="later_xg_correlation")
    assert {"dv", "advantage", "regret", "xt", "vaep", "retention", "dv_no_frame", "dv_recorded_ends"} <= set(
        rows["model"]
    )
    moves = results.decisions.filter(pl.col("type").is_in(["pass", "carry", "take_on"]), IS_OPEN_PLAY, split="held_out")
    assert rows.filter(model="dv").select("value", "n").row(0) == pytest.approx(
        (moves.select(pl.corr("dv", "later_xg")).item(), len(moves))
    )


def test_a_second_run_recomputes_nothing(own_home, league):
    before = stamps(own_home / "store") | stamps(own_home / "tables") | stamps(own_home / "report")
    output = dv("run", "--source", league, "--home", own_home, "--preset", "quick", "--seed", 0).output
    assert before == stamps(own_home / "store") | stamps(own_home / "tables") | stamps(own_home / "report")
    assert "nothing was recomputed" in output
    assert "simulated" in output


def test_each_teams_control_of_each_zone_is_what_its_rasters_show(results, work):
    team = results.teams["team_id"][0]
    seen = results.decisions.filter(IS_OPEN_PLAY, IS_SEEN, team_id=team, zone="middle centre")
    shares = []
    for (match_id,), rows in seen.group_by("match_id"):
        match = work.on(match_id)
        images = read_shard(match.path(matches.pcm_rasters, "rasters.parquet"), rows["action_id"].to_numpy())
        for image, area in zip(images, matches.read_scenes(match, rows).area, strict=True):
            in_view = Polygon(area).contains_points(pitch.cell_centres()[35:70, 23:45].reshape(-1, 2))
            shares.append(image[CONTROL, 35:70, 23:45].ravel()[in_view].mean() / 255)
    row = results.zones.filter(team_id=team, zone="middle centre").row(0, named=True)
    assert row["control_low"] < row["control"] == pytest.approx(np.mean(shares), abs=0.005)
    assert results.conceded["control"].count() == len(results.conceded)


def test_dagster_shows_the_run(home):
    import dagster as dg

    from dv_assets.definitions import defs
    from dv_resources.instance import CONFIG

    dg.Definitions.validate_loadable(defs)
    assert (ROOT / "dagster.yaml").read_text() == CONFIG
    with open_instance(Home.at(home)) as instance:
        for spec in defs.resolve_all_asset_specs():
            assert spec.description
            assert instance.get_latest_materialization_event(spec.key), spec.key
        for match_id in (FIRST, LAST):
            found = instance.fetch_materializations(
                dg.AssetRecordsFilter(dg.AssetKey("episodes"), asset_partitions=[str(match_id)]), 1
            )
            metadata, match = (
                found.records[0].asset_materialization.metadata,
                table(home, "matches").filter(match_id=match_id),
            )
            assert metadata["dagster/row_count"].value == match["decisions"][0]
            assert metadata["content_hashes"].value == {str(match_id): match["content_hash"][0]}
        logs = [
            entry
            for run in instance.get_runs()
            for entry in instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        ]
        assert [entry.dagster_event.event_specific_data.passed for entry in logs] == [True] * 6


def test_the_checks_can_fail(own_home, results, monkeypatch):
    work, sound = Workspace(Home.at(own_home), results.version), valuing.value_decisions
    monkeypatch.setattr(valuing, "value_decisions", lambda *given: sound(*given).with_columns(dv=float("nan")))
    work.on(FIRST).artefact(decision_values).record_path.unlink()
    run_step(decision_values, work.on(FIRST))
    with edit(work.home.match(FIRST) / "freeze_frames.record.json") as record:
        record["facts"] |= {"frame_coverage": 0.2, "keeper_at_right_end": 0.5}
    with edit(work.home.match(FIRST) / "raw_match.record.json") as record:
        record["warning"] = "The last good copy is used."
    results.decisions.slice(1).write_parquet(work.home.model(results.version) / "tables/decisions.parquet")
    offenders = [list(check.offenders(work)) for step in graph.all_steps() for check in step.checks]
    assert offenders == [[FIRST]] * 5


def test_mlflow_has_settings_curves_manifest_and_a_checkpoint_without_pickle(own_home, results):
    tracker = MlflowResource().tracker(Home.at(own_home), results.version)
    champion = tracker.client.get_model_version_by_alias("decision-value", "champion")
    run = tracker.client.get_run(champion.run_id)
    assert champion.source.startswith(own_home.as_uri())  # the copy does not point back at the original
    assert run.data.params["reward"] == "goals"
    assert len(tracker.client.get_metric_history(champion.run_id, "curves/critic/validation_error")) == 4
    assert len(run.data.metrics) < 20
    assert [name.split("/")[0] for name in sorted(run.data.metrics)[:7]] == ["compare"] * 7
    scores = pl.read_csv(tracker.client.download_artifacts(champion.run_id, "scores/scorecard.csv", own_home))
    assert len(scores) == len(results.scorecard)
    stored = {item.path.split("/")[1] for item in tracker.client.list_artifacts(champion.run_id, "checkpoint")}
    assert stored >= {"manifest.json", "critic.safetensors", "aim.safetensors", "xt.json", "policy.safetensors"}
    assert {name.rpartition(".")[2] for name in stored} == {"json", "safetensors", "parquet"}


def test_lineage_goes_both_ways(home, results):
    def lineage(subject):
        return json.loads(dv("lineage", subject, "--home", home, "--json").output)

    hashes = dict(results.matches.select("match_id", "content_hash").rows())
    for subject in ("teams", home / "tables/player_actions.parquet", "report/index.html"):
        found = lineage(subject)
        assert {row["match_id"]: row["content_hash"] for row in found["matches"]} == hashes
        assert (len(found["model_matches"]), found["settings"]["preset"]) == (8, "quick")
    assert [row["match_id"] for row in lineage(f"rewards/{LAST}")["matches"]] == [LAST]
    assert len(lineage(results.version)["matches"]) == 8
    trained, held_out = ({row["artefact"] for row in lineage(match_id)["went_into"]} for match_id in (FIRST, LAST))
    assert {"critic", "decisions", "report"} <= trained
    assert "decisions" in held_out
    assert "critic" not in held_out
    assert hashes[FIRST] in dv("lineage", FIRST, "--home", home).output


def test_a_what_if_of_the_real_choice_is_its_dv(results):
    for row in results.decisions.drop_nulls("regret").sample(40, seed=0).rows(named=True):
        moment = results.moment(row["event_id"])
        asked = [(row["type"], row["aim_x"], row["aim_y"]), (row["best_type"], row["best_x"], row["best_y"])]
        assert results.what_if(moment, asked)["dv"].to_list() == pytest.approx([row["dv"], row["best_dv"]], abs=1e-5)
    row = results.decisions.filter(view="events").row(5, named=True)
    asked = [(row["type"], row["aim_x"], row["aim_y"])]
    assert results.what_if(row["event_id"], asked)["dv"][0] == pytest.approx(row["dv"], abs=1e-5)


def test_editing_a_scene_changes_the_value(results):
    scene, forward = results.scene((60, 34), [(78, 30)], [(88, 50), (85, 10)], keeper=(103, 34)), [("pass", 78, 30)]
    crowded = scene.add_opponent(70, 32)
    free, blocked = (results.what_if(moment, forward)["dv"][0] for moment in (scene, crowded))
    assert blocked < free
    assert results.scorecard.filter(metric="opponent_in_lane_lowers")["value"][0] > 0.85
    assert crowded.remove((71, 32)) == scene
    assert results.what_if(crowded.move((70, 32), (30, 5)), forward)["dv"][0] > blocked
    assert crowded.move((70, 32), (30, 5)) == scene.add_opponent(30, 5)
    assert results.pass_surface(scene)["dv"][78, 30] == pytest.approx(
        results.what_if(scene, [("pass", 78.5, 30.5)])["dv"][0], abs=1e-6
    )
    for wrong in ([("pass", 200, 3)], ["pass"], ["lob"]):
        with pytest.raises(SettingsError):
            results.what_if(scene, wrong)


def test_the_what_if_command(home, tmp_path):
    write(tmp_path / "scene.json", {"ball": [30, 34], "teammates": [[45, 30], [90, 30]], "opponents": [[70, 40]]})
    asked = [word for action in ("pass:45,30:high", "pass:90,30", "shot") for word in ("--action", action)]
    output = dv(
        "what-if",
        "--home",
        home,
        "--scene",
        tmp_path / "scene.json",
        *asked,
        "--json",
        "--surface",
        "--picture",
        tmp_path / "a.png",
    ).output
    answer = json.loads(output)
    assert [action["supported"] for action in answer["actions"]] == [True, False, False]
    assert "to keep the ball) is worth" in answer["actions"][0]["explanation"]
    assert "offside" in answer["actions"][1]["note"]
    assert np.shape(answer["surface"]["dv"]) == (105, 68)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_shortlist(home):
    done = dv("players", "--home", home, "--position", "striker", "--min-minutes", 30, "--csv")
    rows = pl.read_csv(io.StringIO(done.stdout))
    assert set(rows["position"]) == {"striker"}
    assert {"'=1+1", "N'Golo Kanté"} <= set(rows["player_name"])
    assert "Split-half reliability of impact" in done.stderr
    assert "No player fits" in dv("players", "--home", home, "--min-minutes", 9000).stderr
