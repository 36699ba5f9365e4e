"""Each command prints a Markdown table, as docs/performance.md and the model card hold them."""

import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import click

from benchmarks import Row

FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)
data_option = click.option("--data", default="../shared/data", show_default=True, type=FOLDER, help="The real data.")
keep_option = click.option("--keep", type=FOLDER, help="A new folder in which to keep the sources and homes.")


def show(rows: Iterable[Row]) -> None:
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )


@click.group()
def main() -> None:
    """Benchmarks. None of them is a test: they report, and never fail on a time."""


@main.command()
@data_option
@keep_option
@click.option("--only", type=click.Choice(["valuing", "training"]))
def speed(data: Path, keep: Path | None, only: str | None) -> None:
    """Our runs beside socceraction's VAEP and xT on the same files."""
    from benchmarks import product

    with tempfile.TemporaryDirectory() as scratch:
        for job in (product.valuing, product.training):
            if only in (None, job.__name__):
                show(job(data, keep or Path(scratch)))


@main.command()
@data_option
@keep_option
@click.option("--copies", default=1, show_default=True, type=click.IntRange(1))
@click.option("--dask", is_flag=True, help="On a local cluster.")
def scale(data: Path, keep: Path | None, copies: int, dask: bool) -> None:
    """Time and peak memory of the whole run, and of one corrected match, on copies of Wyscout's data set."""
    from benchmarks.scale import local_cluster, scaled

    with tempfile.TemporaryDirectory() as scratch, local_cluster() if dask else nullcontext("") as scheduler:
        show(scaled(data, copies, keep or Path(scratch), scheduler))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home with a whole run. Reports are added to it.")
def interfaces(home: Path) -> None:
    """Every command that reads results, `load()` and the explorer's requests."""
    from benchmarks.interfaces import commands, explorer

    with tempfile.TemporaryDirectory() as scratch:
        show(commands(home, Path(scratch)))
    show(explorer(home))


@main.command()
@click.option("--source", "sources", required=True, type=FOLDER, multiple=True, help="Give it once for each folder.")
@click.option("--seasons", default="")
@click.option("--home", type=FOLDER, help="A new folder in which to keep the timed run.")
def starter(sources: tuple[Path, ...], seasons: str, home: Path | None) -> None:
    """The starter model's time to the tables, and its values beside counted net xG and goals."""
    from benchmarks.starter import timed_and_scored

    with tempfile.TemporaryDirectory() as scratch:
        show(timed_and_scored(sources, seasons, home or Path(scratch) / "home"))


@main.command()
@click.option("--steps", default=400, show_default=True, type=click.IntRange(20))
def gpu(steps: int) -> None:
    """Every network on simulated matches, on the CPU and on a GPU if there is one; and the CNN beside stock d3rlpy."""
    from benchmarks.gpu import measured

    show(measured(steps))


@main.command()
@click.argument("path", default="build/gpu-bundle.zip", type=click.Path(path_type=Path, dir_okay=False))
def bundle(path: Path) -> None:
    """One file from which `gpu` runs on a machine with no network."""
    from benchmarks.bundle import make

    show([(path, f"{make(path) / 2**20:.1f} MiB")])


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A new folder, or one that this command has begun.")
@click.option("--data", default="../shared/data", show_default=True, type=FOLDER, help="Has statsbomb/ and graders/.")
def comparison(home: Path, data: Path) -> None:
    """The thesis's system, each departure from it, and the five algorithms. It takes an hour and a half."""
    from benchmarks.comparison import compared

    show(compared(home, data))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home with held-out matches that have frames.")
@click.option("--model", default="production", show_default=True)
def thesis(home: Path, model: str) -> None:
    """The thesis's findings, asked of one model."""
    from benchmarks.thesis import findings
    from decision_value import load

    show(findings(load(home, model)))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home that `dv demo` has filled.")
@click.option("--matches", default=400, show_default=True, help="Played out for each true value.")
def simulation(home: Path, matches: int) -> None:
    """Off-policy estimates and estimated velocities, beside the simulator's truth."""
    from benchmarks import truth

    show(truth.velocity_errors())
    show(truth.policy_values(home, matches))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home with held-out matches.")
@click.option("--steps", default=3000, show_default=True)
def velocities(home: Path, steps: int) -> None:
    """The policy network's held-out losses, trained with and without estimated velocities."""
    from benchmarks import ablation

    show(ablation.velocities(home, steps))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home in which the World Cup 2022 is held out.")
@click.option("--data", default="../shared/data", show_default=True, type=FOLDER, help="Has graders/ and scenes.json.")
@click.option("--model", default="production", show_default=True)
def graders(home: Path, data: Path, model: str) -> None:
    """Values beside counted net xG, the labels of PFF FC's analysts, and typed scenes."""
    from benchmarks.graders import graded
    from decision_value import load

    show(graded(load(home, model), data))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home with held-out matches.")
@click.option("--model", default="production", show_default=True)
def edits(home: Path, model: str) -> None:
    """Real passes with the receiver taken away or shut off, and cut-backs without the keeper."""
    from benchmarks.edits import edited
    from decision_value import load

    show(edited(load(home, model)))


@main.command()
@click.option("--data", default="../shared/data", show_default=True, type=FOLDER, help="Has the matches and labels.")
@click.option("--home", type=FOLDER, help="A new folder in which to keep the valued matches, or one that it filled.")
@click.option("--model", default="starter", show_default=True, help="Or a file from `dv model export`.")
@click.option("--seeds", default=3, show_default=True, help="Of the simulator.")
def ratings(data: Path, home: Path | None, model: str, seeds: int) -> None:
    """Impact, defending and strength beside outsiders' labels, later results and planted truth."""
    import polars as pl

    from benchmarks import ratings as rated

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        results = rated.valued(home or scratch / "home", [data / "wyscout-open", data / "league"], model)
        show(rated.against_labels(results, pl.read_parquet(data / "player-labels.parquet")))
        show(rated.against_results(results))
        show([("Planted truth", "Outfield defending, Spearman", "Gap between the leagues, goals per 90", "Played out")])
        show(rated.against_planted_truth(seed, scratch / str(seed), model) for seed in range(seeds))
    print(rated.CREDIT)


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home of the World Cup 2022 with its tracking.")
@click.option("--frames-home", required=True, type=FOLDER, help="A home with the same model, and no tracking.")
@click.option("--data", default="../shared/data", show_default=True, type=FOLDER)
def tracking(home: Path, frames_home: Path, data: Path) -> None:
    """Derived speeds, the cost of a full match, and values by tracking beside those by 360 frames."""
    import polars as pl

    from benchmarks import tracking as measured
    from benchmarks.usage import dv
    from decision_value import load

    show(measured.speeds(data / "dfl-20-minutes"))
    show(measured.beside_frames(load(home), load(frames_home), pl.read_parquet(data / "graders/grades.parquet")))
    with tempfile.TemporaryDirectory() as scratch:
        dv("model", "export", model := Path(scratch) / "model.dv", "--home", frames_home)
        show(measured.full_match(data, model, Path(scratch)))


@main.command()
@click.option("--home", required=True, type=FOLDER, help="A home with a whole run and held-out matches.")
@click.option("--seeds", default=5, show_default=True, type=click.IntRange(2))
def paper(home: Path, seeds: int) -> None:
    """The optimal policy's gain and advice, with all its networks trained again from each seed, beside the paper's."""
    from benchmarks.paper import over_seeds

    show(over_seeds(home, seeds))


if __name__ == "__main__":
    main()
