"""The schema of every published table. docs/tables.md says what the columns mean."""

import polars as pl

from decision_value import pitch
from decision_value.football.actions import TYPES, Restart, View
from decision_value.football.challenges import AREAS, Challenge
from decision_value.football.episodes import Ending, Outcome
from decision_value.football.match import Status
from decision_value.football.minutes import POSITION_GROUPS, UNKNOWN
from decision_value.store.manifests import Split
from decision_value.store.table_schema import Column, TableSchema, between, one_of

WHOLE, NUMBER, TEXT, FLAG, DATE = (Column(kind) for kind in (pl.Int64, pl.Float64, pl.String, pl.Boolean, pl.Date))
SHARE, ALONG, ACROSS = between(0, 1), between(0, pitch.LENGTH), between(0, pitch.WIDTH)
POSITION, TYPE, ZONE = one_of([*POSITION_GROUPS, UNKNOWN]), one_of(TYPES), one_of(pitch.ZONES)
Columns = dict[str, Column]


def _each(column: Column, names: str) -> Columns:
    return dict.fromkeys(names.split(), column)


def _interval(name: str) -> Columns:
    return _each(NUMBER.or_null, f"{name} {name}_low {name}_high")


def _place(prefix: str = "") -> Columns:
    return {f"{prefix}x": ALONG, f"{prefix}y": ACROSS}


def _rated(values: str) -> Columns:
    """A group's size, and each value's mean and interval beside the league's."""
    columns = _each(WHOLE, "decisions matches") | {"in_sample_share": SHARE}
    for value in values.split():
        columns |= _interval(value) | _each(NUMBER.or_null, f"league_{value} {value}_vs_league")
    return columns


def _measured(name: str) -> Columns:
    standing = {f"{name}_percentile": between(0, 100).or_null, f"{name}_reliability": NUMBER.or_null}
    return _interval(name) | standing | {f"{name}_repeats": FLAG}


def _table(key: str, *parts: Columns) -> TableSchema:
    columns = {name: column for part in parts for name, column in part.items()}
    unit = {"unit": TEXT} if "dv" in columns else {}
    return TableSchema(key.split(), columns | unit | {"model_version": TEXT})


_VALUES = "dv advantage regret excess_regret execution"
_PLAYERS_VALUES = "dv advantage regret execution"
_SEASON = _each(WHOLE, "competition_id season_id")
_SEASON_NAMES = _each(TEXT, "competition season")
_MATCH = {"match_id": WHOLE} | _SEASON | {"split": one_of(Split)}
_ACTION = _MATCH | {"action_id": WHOLE, "event_id": TEXT}
_TEAM = {"team_id": WHOLE, "team_name": TEXT}
_PLAYER = {"player_id": WHOLE} | _each(TEXT, "player_name known_as") | {"position": POSITION}
_TEAMS_ID = {"provider_team_id": TEXT}
_PLAYERS_IDS = {"provider_player_id": TEXT} | _TEAMS_ID
_TEAM_SEASON = _SEASON | _SEASON_NAMES | _TEAM
_STANDING = {"rating_weight": NUMBER.or_null} | _interval("rating") | _each(WHOLE.or_null, "rank rank_low rank_high")
_MEASURES = (
    "impact rating value_added_per_90 passing_per_90 carrying_per_90 shooting_per_90 restarts_per_90 received_per_90 "
    "defending_per_90 shot_stopping_per_90 execution security risk pressure_choice"
)
# What teams and players have in every table of theirs.
_TOTALS = (
    _rated(_PLAYERS_VALUES)
    | {"restarts": WHOLE}
    | _each(NUMBER.or_null, "restart_advantage shots_per_match minutes dv_per_90 advantage_per_90 execution_per_90")
)
_TEAMS_TOTALS = _rated("excess_regret") | {"home_advantage": NUMBER}
_PROFILE = (
    _each(NUMBER.or_null, "minutes minutes_needed")
    | {"enough_minutes": FLAG, "rank_withheld": TEXT.or_null}
    | _each(WHOLE, "matches decisions choices")
    | _interval("impact")
    | _each(NUMBER.or_null, "impact_getting impact_using impact_set_pieces impact_defending impact_rest")
    | _STANDING
    | _each(NUMBER.or_null, "mean_choice reliability_low reliability_high")
    | {name: column for measure in _MEASURES.split() for name, column in _measured(measure).items()}
    | _TOTALS
)
_SCORE = _SEASON | _each(TEXT, "model metric") | _each(NUMBER, "value low high") | {"n": WHOLE}
_GAIN = (
    _each(TEXT, "reward estimator")
    | _each(NUMBER, "actual optimal")
    | _interval("gain")
    | {"possessions": WHOLE, "effective_sample_size": NUMBER}
    | _interval("goals_per_match")
    | {"verdict": one_of(["gain", "loss", "no detectable gain"]), "in_sample_share": SHARE}
)
_PARTS = {"keep_probability": SHARE.or_null} | _each(NUMBER.or_null, "value_if_kept value_if_lost")
_DECISION = (
    _ACTION
    | _each(WHOLE, "spell move")
    | _SEASON_NAMES
    | {"date": DATE.or_null, "period": WHOLE, "clock": TEXT, "seconds": NUMBER, "score": TEXT}
    | {"minute": NUMBER, "goal_difference": WHOLE}
    | _TEAM
    | {"opponent_id": WHOLE, "opponent": TEXT}
    | _PLAYER
    | _PLAYERS_IDS
    | {"receiver_id": WHOLE.or_null}
    | {"type": TYPE, "restart": one_of(Restart).or_null, "view": one_of(View), "outcome": one_of(Outcome)}
    | {"height": one_of(["ground", "low", "high"]).or_null, "body_part": one_of(["foot", "head", "other"]).or_null}
    | _place()
    | _place("end_")
    | _place("aim_")
    | {"aim_confidence": NUMBER}
    | {"zone": ZONE, "under_pressure": FLAG.or_null, "contested": FLAG.or_null, "xg": SHARE.or_null}
    | _each(NUMBER, "spell_xg net_xg dv")
    | _PARTS
    | _each(NUMBER, "state_value advantage value_added")
    | {"choice": SHARE.or_null, "best_type": TYPE.or_null, "best_x": ALONG.or_null, "best_y": ACROSS.or_null}
    | {"best_dv": NUMBER.or_null, "best_player": TEXT.or_null, "aim_player": TEXT.or_null}
    | {f"best_{name}": column for name, column in _PARTS.items()}
    | _each(NUMBER.or_null, "regret regret_low")
    | {"gap_counts": FLAG, "explanation": TEXT}
)
_SEASON_KEY = "competition_id season_id"

SCHEMAS = {
    "decisions": _table(
        "match_id action_id",
        _DECISION,
        {"episode": WHOLE, "possession": WHOLE.or_null, "ending": one_of(Ending), "position_detail": TEXT.or_null},
        _each(FLAG, "terminal completed kept"),
        _each(NUMBER, "reward realised_return xt execution"),
        _each(NUMBER.or_null, "pitch_control reward_thesis later_xg obv"),
        {"won_by_id": WHOLE.or_null, "value_won": NUMBER.or_null},
    ),
    "moves": _table(
        "match_id move",
        _DECISION,
        {"actions": WHOLE, "start_seconds": NUMBER} | _place("start_"),
        {"stakes": NUMBER, "verdict": one_of(["mistake", "good"]).or_null},
        {"cause": one_of(["choice", "execution"]).or_null, "cost": NUMBER.or_null},
    ),
    "matches": _table(
        "match_id",
        {"match_id": WHOLE} | _SEASON | _SEASON_NAMES | {"date": DATE.or_null, "stage": TEXT.or_null},
        {"home_team_id": WHOLE, "home_team": TEXT, "away_team_id": WHOLE, "away_team": TEXT},
        _each(WHOLE.or_null, "home_score away_score"),
        {"simulated": FLAG, "status": one_of(Status), "reason": TEXT.or_null, "frame_coverage": SHARE.or_null},
        {"tracking_coverage": SHARE.or_null, "provider": TEXT, "notes": TEXT.or_null, "credit": TEXT.or_null},
        {"split": one_of(Split).or_null, "content_hash": TEXT.or_null},
        _each(WHOLE.or_null, "actions decisions"),
    ),
    "accounting": _table("match_id of fate", {"match_id": WHOLE}, _SEASON, _each(TEXT, "of fate"), {"count": WHOLE}),
    "goals": _table(
        "match_id action_id",
        _MATCH
        | _each(WHOLE, "action_id period team_id")
        | {"player_id": WHOLE.or_null}
        | _each(TEXT, "clock known_as"),
        {"seconds": NUMBER, "kind": one_of(["goal", "penalty", "own_goal", "shoot_out"]), "scored": FLAG},
    ),
    "minutes": _table(
        "match_id team_id player_id position",
        _each(WHOLE, "team_id player_id") | {"position": POSITION, "minutes": NUMBER},
        _MATCH,
    ),
    "challenges": _table(
        "match_id action_id player_id challenge",
        _ACTION | {"period": WHOLE, "seconds": NUMBER} | _each(WHOLE, "team_id player_id"),
        {"challenge": one_of(Challenge), "area": one_of(AREAS), "value": NUMBER},
    ),
    "appearances": _table(
        "match_id team_id player_id",
        _MATCH | {"date": DATE.or_null} | _each(WHOLE, "team_id player_id") | {"born": DATE.or_null},
        {"position": POSITION, "minutes": NUMBER} | _each(FLAG, "started at_home"),
        {"margin": WHOLE, "xg_margin": NUMBER, "moves": WHOLE},
        _each(NUMBER, "ball_worth received dv value_added finishing restart_value_added restart_worth"),
        {f"{name}_{area}": NUMBER for name in ("at_stake", "taken") for area in AREAS},
        _each(WHOLE, "moves_faced saves conceded") | _each(NUMBER, "given on_target_xg"),
    ),
    "strengths": _table(
        "match_id team_id",
        {"match_id": WHOLE} | _SEASON | {"date": DATE.or_null} | _TEAM | {"opponent_id": WHOLE, "opponent": TEXT},
        {"at_home": FLAG, "played_before": WHOLE} | _each(NUMBER, "strength strength_low strength_high"),
        {"expected_margin": NUMBER, "margin": WHOLE, "xg_margin": NUMBER},
    ),
    "levels": _table(_SEASON_KEY, _SEASON | _SEASON_NAMES | _each(WHOLE, "group linking_players"), _interval("level")),
    "teams": _table(
        f"{_SEASON_KEY} team_id",
        _TEAM_SEASON | _TEAMS_ID | _interval("strength") | _TOTALS | _TEAMS_TOTALS | _STANDING,
        _interval("conceded_dv") | _interval("conceded_advantage"),
        _each(WHOLE.or_null, "played points") | {"points_per_match": NUMBER.or_null},
        _each(WHOLE.or_null, "dv_rank points_rank"),
    ),
    "profiles": _table(
        f"{_SEASON_KEY} player_id",
        _SEASON | _SEASON_NAMES | _PLAYER | _TEAM | _PLAYERS_IDS,
        {"role": TEXT.or_null, "born": DATE.or_null, "age": NUMBER.or_null, "clubs": TEXT},
        _PROFILE | {"rating_is_style": FLAG},
    ),
    "team_profiles": _table(f"{_SEASON_KEY} team_id", _TEAM_SEASON | _TEAMS_ID, _PROFILE, _TEAMS_TOTALS),
    "build_up": _table(
        f"{_SEASON_KEY} team_id aspect kind",
        _SEASON | _TEAM | _each(TEXT, "aspect kind") | {"passes": WHOLE},
        _interval("share") | {"league_share": SHARE} | _interval("value_added") | {"league_value_added": NUMBER},
    ),
    "pass_links": _table(
        f"{_SEASON_KEY} team_id passer_id receiver_id",
        _SEASON | _TEAM | {"passer_id": WHOLE, "passer": TEXT, "receiver_id": WHOLE, "receiver": TEXT},
        {"passes": WHOLE, "share": SHARE} | _each(NUMBER, "metres_forward value_added"),
    ),
    "team_actions": _table(f"{_SEASON_KEY} team_id type", _TEAM_SEASON, {"type": TYPE}, _rated(_VALUES)),
    "restarts": _table(
        f"{_SEASON_KEY} team_id restart", _TEAM_SEASON, {"restart": one_of(Restart)}, _rated("dv advantage net_xg")
    ),
    "players": _table(
        f"{_SEASON_KEY} team_id player_id position",
        _TEAM_SEASON | _PLAYER | _PLAYERS_IDS | _TOTALS | _interval("impact") | _STANDING | _interval("reliability"),
        {"enough_decisions": FLAG, "rank_withheld": TEXT.or_null},
    ),
    "player_actions": _table(
        f"{_SEASON_KEY} team_id player_id position type", _TEAM_SEASON, _PLAYER, {"type": TYPE}, _rated(_PLAYERS_VALUES)
    ),
    "zones": _table(f"{_SEASON_KEY} team_id zone", _TEAM_SEASON, {"zone": ZONE}, _rated(f"{_VALUES} turnover control")),
    "conceded": _table(
        f"{_SEASON_KEY} team_id zone", _TEAM_SEASON, {"zone": ZONE}, _rated("dv advantage turnover control")
    ),
    "scorecard": _table(
        f"{_SEASON_KEY} model metric", _SCORE, {"against": TEXT.or_null}, _interval("lead"), {"verdict": TEXT.or_null}
    ),
    "calibration": _table(
        f"{_SEASON_KEY} decile",
        _SEASON,
        {"decile": WHOLE, "dv": NUMBER, "n": WHOLE},
        _interval("realised_return"),
        _interval("net_xg"),
    ),
    "passes": _table(
        "match_id action_id",
        _ACTION | _each(WHOLE, "episode team_id player_id") | {"completed": FLAG},
        _each(NUMBER, "x y end_x end_y length") | _each(FLAG, "in_view by_foot"),
        {"selection_log_prob": NUMBER},
        _each(NUMBER, "success_probability success_at_aim success_by_direction xg_at_end shot_probability"),
        {"receiver_predicted": FLAG.or_null},
    ),
    "surface_scores": _table(f"{_SEASON_KEY} model metric", _SCORE),
    "surface_baselines": _table(
        "surface model", _each(TEXT, "surface model"), {"log_loss": NUMBER}, _each(WHOLE, "n parameters")
    ),
    "possession_steps": _table(
        "match_id action_id",
        _ACTION | _TEAM | _each(WHOLE, "possession_id step"),
        {"last": FLAG, "phase": TEXT, "leading": FLAG, "completed": FLAG, "lane": one_of(pitch.LANES)},
        _each(NUMBER, "reward_goals reward_phases epo epo_optimal epo_goals epo_goals_optimal"),
    ),
    "policy_evaluation": _table(f"{_SEASON_KEY} reward estimator", _SEASON, _GAIN),
    "team_epo": _table(f"{_SEASON_KEY} team_id reward estimator", _SEASON, _TEAM, _GAIN),
    "possessions": _table(
        "match_id possession_id",
        _each(WHOLE, "match_id team_id possession_id"),
        _each(NUMBER, "actual importance_sampling doubly_robust model_based"),
        _SEASON,
    ),
    "propensities": _table(
        f"{_SEASON_KEY} team_id view where play",
        _SEASON | {"team_id": WHOLE.or_null, "team_name": TEXT.or_null},
        _each(TEXT, "view where play") | {"decisions": WHOLE},
        _each(NUMBER.or_null, "actual optimal change"),
    ),
}
