# What `deferred.NAME` stands for.

import distributed as distributed
import mlflow as mlflow
import torch as torch
from kloppy.domain import Point as Point
from kloppy.domain import VerticalOrientation as VerticalOrientation
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore as SqlAlchemyStore

from decision_value import plots as plots
from decision_value.critic import aims as aims
from decision_value.critic import what_if as what_if
from decision_value.critic.actions import Actions as Actions
from decision_value.critic.creation import critic_bytes as critic_bytes
from decision_value.critic.creation import critic_plan as critic_plan
from decision_value.critic.creation import feature_names as feature_names
from decision_value.critic.creation import load_critic as load_critic
from decision_value.critic.creation import new_critic as new_critic
from decision_value.critic.d3rlpy_glue import OfflineLearner as OfflineLearner
from decision_value.critic.protocol import TrainingMatch as TrainingMatch
from decision_value.critic.threat import Threat as Threat
from decision_value.critic.view import is_in_view as is_in_view
from decision_value.critic.xg import XG_FEATURES as XG_FEATURES
from decision_value.critic.xg import ShotModel as ShotModel
from decision_value.critic.xg import fit_shot_model as fit_shot_model
from decision_value.football.spadl import fit_xt_grid as fit_xt_grid
from decision_value.football.spadl import name_of as name_of
from decision_value.football.spadl import with_ids as with_ids
from decision_value.pipeline import tuning as tuning
from decision_value.policy import baselines as baselines
from decision_value.policy import evaluation as evaluation
from decision_value.policy import surfaces as surfaces
from decision_value.policy.behaviour import Plays as Plays
from decision_value.policy.behaviour import fit_network as fit_network
from decision_value.policy.logged import Logged as Logged
from decision_value.policy.logged import divergence as divergence
from decision_value.policy.logged import tilted as tilted
from decision_value.policy.moment_surfaces import TrainedPolicy as TrainedPolicy
from decision_value.policy.network import PolicyNetwork as PolicyNetwork
from decision_value.policy.optimal import REWARDS as REWARDS
from decision_value.policy.optimal import PolicyHeads as PolicyHeads
from decision_value.policy.optimal import fit_league as fit_league
from decision_value.policy.propensities import propensity_table as propensity_table
from decision_value.policy.propensities import step_shares as step_shares
from decision_value.policy.teams import cross_fitted_tilt as cross_fitted_tilt
from decision_value.policy.teams import fit_team as fit_team
from decision_value.providers.kloppy_files.events import match_of_files as match_of_files
from decision_value.providers.kloppy_files.tracking import with_tracking as with_tracking
from decision_value.providers.notebook import match_in_memory as match_in_memory
from decision_value.providers.statsbomb.spadl import to_spadl as to_spadl
from decision_value.report.build import write_report as write_report
from decision_value.report.match import write_review as write_review
from decision_value.results import Results as Results
from decision_value.training.checkpoints import load_weights as load_weights
from decision_value.training.checkpoints import weights_bytes as weights_bytes
from decision_value.training.loop import TrainingPlan as TrainingPlan
from decision_value.training.loop import helper_plan as helper_plan
from decision_value.valuing import rewarding as rewarding
from decision_value.valuing import vaep as vaep
from decision_value.valuing.in_memory import value_match as value_match
from decision_value.valuing.values import move_table as move_table
from decision_value.valuing.values import value_decisions as value_decisions
from decision_value.valuing.values import with_fixture as with_fixture
