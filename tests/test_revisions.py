"""A model version names its code by the revisions of its steps, so a step's numbers may change only with one.

data/step_outputs.json holds a digest of what each step makes of a simulated league. After raising a revision, run
`python -m tests.test_revisions` to renew it. That refuses to renew the figures of a step whose revisions are as before.
"""

import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from msgspec.structs import asdict

from decision_value import files
from decision_value.critic.geometry import critic
from decision_value.pipeline import graph
from decision_value.pipeline.step import Scope, Until
from decision_value.pipeline.steps.critic import critic as critic_step
from decision_value.rules import RULES
from decision_value.simulation.league import League
from tests.kit import ROOT, TINY, run_steps, train

STORED = ROOT / "tests/data/step_outputs.json"
STEPS = [step for step in graph.all_steps() if step.scope is not Scope.SUMMARY]
TOLERANCE = 2e-4  # processors differ in the last bits of a sum, and training carries that along


def numbers_in(path):
    """By column or array. A text counts by its length."""
    if path.suffix == ".parquet":
        table = pl.read_parquet(path).drop(pl.selectors.binary() | pl.selectors.temporal())
        return table.with_columns(pl.selectors.string().str.len_chars()).cast(pl.Float64).to_dict()
    if path.suffix == ".npz":
        return files.read_arrays(path)
    if path.suffix == ".safetensors":
        return {"weights": np.concatenate([part.ravel() for part in safetensors.numpy.load_file(path).values()])}
    return {"numbers": np.tanh(np.array(re.findall(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?", path.read_text()), dtype=float))}


def measured(work, step):
    """The mean size of each column or array of the step's files."""
    found = defaultdict(list)
    for view in work.each() if step.per_match else [work]:
        for name in view.record(step).files:
            for column, values in numbers_in(view.path(step, name)).items():
                found[f"{name}: {column}"].append(np.asarray(values, dtype=float).ravel())
    sizes = {name: np.abs(np.concatenate(parts)) for name, parts in found.items()}
    return {
        name: float(f"{np.where(np.isfinite(size), size, 0).sum() / max(len(size), 1):.6g}")
        for name, size in sizes.items()
    }


def code_of(step):
    """All that a version's name holds of the code behind the step."""
    return files.fingerprint([asdict(RULES), {other.name: other.revision for other in graph.with_inputs([step])}])[:10]


def trained(folder):
    league = League(seed=3, teams=4, rounds=3, actions_per_half=220).write(folder / "source")
    work = train(league, folder / "home", TINY, Until.VALUES)
    run_steps(STEPS, work.home, work.version)
    return work


def moved(now, before):
    same = [name for name in now if now[name] == pytest.approx(before.get(name), rel=TOLERANCE, abs=1e-7)]
    return sorted((now.keys() | before.keys()).difference(same))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("revisions"))


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_a_step_gives_the_numbers_of_its_revision(step, work):
    stored = json.loads(STORED.read_text())[step.name]
    assert stored["code"] == code_of(step), "A revision or rule has changed: run `python -m tests.test_revisions`."
    assert not moved(measured(work, step), stored["figures"]), f"Raise the revision of {step.name}, or of an input."


def test_a_changed_constant_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(critic, "TRACE", 0.65)
    figures = measured(trained(tmp_path), critic_step)
    assert moved(figures, json.loads(STORED.read_text())["critic"]["figures"])


def renew():
    stored = files.read_json(STORED, {})
    with tempfile.TemporaryDirectory() as folder:
        work = trained(Path(folder))
        for step in STEPS:
            before, now = stored.get(step.name), {"code": code_of(step), "figures": measured(work, step)}
            if not before or before["code"] != now["code"]:
                stored[step.name] = now
            elif changed := moved(now["figures"], before["figures"]):
                raise SystemExit(f"{step.name} gives other numbers, such as {changed[0]}. Raise its revision first.")
    files.write_json(STORED, {step.name: stored[step.name] for step in STEPS})


if __name__ == "__main__":
    renew()
