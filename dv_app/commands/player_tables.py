"""What `dv players` prints."""

from typing import Any

import click
import polars as pl

from decision_value.presenting.wording import estimate_words, is_sure, measures_of, plural, rank_words
from decision_value.ratings.contributions import CHOICES, IMPACT_PARTS, MEASURES
from decision_value.ratings.standings import SEASON
from decision_value.results import Results
from dv_app.commands.printing import estimate, greyed, number, printable, show_table

_MEANS = {"value_added": "value added", "advantage": "advantage", "execution": "execution"}


def _season(row: dict[str, Any]) -> str:
    return f"{row['competition']} {row['season']}"


def _show_list(table: pl.DataFrame, measure: str, title: str) -> None:
    shown = list(dict.fromkeys([measure, "impact", "rating"]))
    likeness = ["alike_in", "differs_in"] if "alike_in" in table.columns else []
    words = ["player", "team", "role", *(["season"] if likeness else [])]
    headings = [*words, "age", "rank", "minutes", *(MEASURES[name].label for name in shown)]
    rows = (
        (
            *(row["known_as"], row["clubs"], row["role"] or row["position"], _season(row))[: len(words)],
            row["age"] and int(row["age"]),
            rank_words(row),
            number(row["minutes"], ".0f"),
            *(greyed(estimate_words(row, name), not is_sure(row, name)) for name in shown),
            *(row[name] for name in likeness),
        )
        for row in table.rows(named=True)
    )
    text = (*range(len(words)), len(headings), len(headings) + 1)
    show_table(title, headings + [name.replace("_", " ") for name in likeness], rows, text)


def show_lists(table: pl.DataFrame, measure: str, like: str) -> None:
    """One list for each season, but for the players who are `like` somebody."""
    for part in [table] if like else table.partition_by(SEASON):
        above, below = part.filter("enough_minutes"), part.filter(enough_minutes=False)
        if len(above):
            by = f"{_season(above.row(0, named=True))}, by {MEASURES[measure].label.lower()} ({MEASURES[measure].unit})"
            order = f"Most like {like}" if like else by
            _show_list(above, measure, f"{order}. Ranks are within season and position; ranges are 95%.")
        if len(below):
            _show_list(below, measure, f"Too few minutes to be ranked in {_season(below.row(0, named=True))}")


def show_profile(row: dict[str, Any]) -> None:
    show_table(
        f"{row['known_as']}, {_season(row)}, among {plural(row['position'])}",
        ["measure", "value (95%)", "unit", "percentile", "reliability"],
        (
            (
                measure.label,
                greyed(estimate_words(row, name), not is_sure(row, name)),
                measure.unit,
                number(row[f"{name}_percentile"] if is_sure(row, name) else None, ".0f"),
                number(row[f"{name}_reliability"], ".2f"),
            )
            for name, measure in measures_of(row).items()
        ),
        text=(0, 2),
    )
    if row["impact"] is not None:
        parts = ", ".join(f"{label.lower()} {row[name]:+z.3f}" for name, label in IMPACT_PARTS.items())
        click.echo(f"Impact's parts: {parts}.")


def _means(row: dict[str, Any]) -> list[str]:
    return [*(estimate(row, name) for name in _MEANS), estimate(row, "choice", form=".0f")]


def show_trend(trend: pl.DataFrame, name: str, unit: str) -> None:
    show_table(
        f"{name}: impact as it stood after each match, then means over his last five ({unit}; choice in points; ± 95%)",
        ["date", "opponent", "minutes", "impact", *_MEANS.values(), "choice"],
        (
            (
                row["date"],
                row["opponent"],
                number(row["minutes"], ".0f"),
                estimate(row, "impact", scale=1),
                *_means(row),
            )
            for row in trend.rows(named=True)
        ),
        text=(0, 1),
    )


def show_splits(splits: pl.DataFrame, name: str, unit: str) -> None:
    for (by,), part in splits.partition_by("by", as_dict=True).items():
        show_table(
            f"{name}, by {by} ({unit}; choice in points; ± 95%)",
            [str(by), "decisions", *_MEANS.values(), "choice", "his position's value added"],
            (
                (row["state"], row["decisions"], *_means(row), number(100 * row["league_value_added"], "+.2f"))
                for row in part.rows(named=True)
            ),
        )


def _levels(results: Results, seasons: str) -> list[str]:
    said = []
    for linked in results.in_seasons("levels", seasons).partition_by("group"):
        first = linked.row(0, named=True)
        if len(linked) == 1:
            said.append(f"Too few players link {_season(first)} with the others, so it is listed by itself.")
        else:
            levels = "; ".join(f"{_season(row)} {estimate(row, 'level', scale=1)}" for row in linked.rows(named=True))
            said.append(f"Levels of their average teams, in goals per 90 (± 95%): {levels}.")
            said.append(f"Their pooled impacts are over an average player of {_season(first)}.")
    return said


def how_far_to_trust(results: Results, table: pl.DataFrame, measure: str, seasons: str, pool: bool) -> list[str]:
    said, label = [], MEASURES[measure].label.lower()
    outfield_first = table.sort(*SEASON, pl.col("position") == "goalkeeper", maintain_order=True)
    for row in outfield_first.unique(SEASON, keep="first", maintain_order=True).rows(named=True):
        if measure == "impact" and row["impact"] is None:
            said.append(f"Nobody is ranked in {_season(row)}: {row['rank_withheld']}. Try --sort rating.")
            continue
        value = row[f"{measure}_reliability"]
        measured = "too few matches to measure" if value is None else f"{value:.2f}"
        needed = f"Ranks need {row['minutes_needed']:.0f} minutes"
        ranks = needed if row[f"{measure}_repeats"] else "It is not shown to repeat, so it ranks nobody"
        said.append(f"Split-half reliability of {label} in {_season(row)}: {measured}. {ranks}.")
    if measure in CHOICES and len(styles := table.filter("rating_is_style")["position"].unique().sort()):
        said.append(f"Among {' and '.join(map(plural, styles))} it is mostly style, so it ranks nobody.")
    if results.settings.reward != "goals":
        said.append("This model's values are in the thesis's reward, and so are the measures made of them.")
    if measure == "defending_per_90":
        said.append("Events miss most of what a good defender prevents: the pass that is never tried leaves none.")
    if results.in_seasons("profiles", seasons).n_unique(SEASON) > 1:
        said += (
            _levels(results, seasons) if pool else ["Each season has its own scale. --pool allows for their levels."]
        )
    return list(map(printable, said))
