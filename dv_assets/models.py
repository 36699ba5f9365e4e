"""A model version: its training set, its critic, and the values that it gives."""

import dagster as dg
import msgspec

from decision_value.pipeline import rewarding, slots, training, values, valuing
from decision_value.store.versions import read_manifest, resolve_version
from dv_assets.config import MODEL_SETTINGS, RETRAIN
from dv_assets.step_assets import match_asset, whole_asset
from dv_resources.store import StoreResource

_VERSION = dg.Field(str, default_value="", description="Work on this stored version, and choose no matches.")


@dg.asset(
    group_name="model", deps=["episodes"], config_schema=MODEL_SETTINGS | {"retrain": RETRAIN, "version": _VERSION}
)
def training_set(context: dg.AssetExecutionContext, store: StoreResource) -> dg.MaterializeResult:
    """The manifest: settings, and training and validation matches by content hash. It names the model version."""
    home, flags = store.open(), dict(context.op_execution_context.op_config)
    retrain, version = flags.pop("retrain"), flags.pop("version")
    with home.writing():
        manifest = (
            read_manifest(home, resolve_version(home, version))
            if version
            else slots.choose_manifest(home, store.slot, flags, retrain)
        )
        slots.aim_at(home, store.slot, manifest)
    counts = {"training_matches": len(manifest.train), "validation_matches": len(manifest.validation)}
    content = dg.MetadataValue.json(msgspec.to_builtins(manifest, str_keys=True))
    return dg.MaterializeResult(
        metadata=counts | {"model_version": manifest.version, "manifest": content},
        data_version=dg.DataVersion(manifest.version),
    )


TABLES = {
    values.decisions: "One row per valued decision, in every usable match.",
    values.matches: (
        "One row per listed match with its status, and `accounting`: what became of every action and frame."
    ),
    values.teams: "One row per team and season, beside its points; and `team_actions`, the same by action type.",
    values.players: "One row per player, season, club and position played; and `player_actions`, by action type.",
    values.zones: (
        "One row per team, season and zone, against the league mean; and `conceded`, what opponents made there."
    ),
}
ASSETS = [
    training_set,
    whole_asset(rewarding.possession_value, "model", "xT, and VAEP where chosen, fitted on the training matches."),
    whole_asset(rewarding.aim_model, "model", "How far a pass was meant to go, learned from completed passes."),
    match_asset(rewarding.rewards, "model", "One row per decision: its aim, both rewards, and its realised return."),
    whole_asset(
        training.critic,
        "model",
        "Q and V, trained by d3rlpy, stopped on the validation matches, and registered in MLflow.",
    ),
    match_asset(
        valuing.decision_values, "values", "One row per decision: DV, advantage, execution, the best option and regret."
    ),
    *(whole_asset(step, "values", text) for step, text in TABLES.items()),
]
