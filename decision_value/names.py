"""People's and teams' names: how they are shown, and how every command and page searches them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from anyascii import anyascii

from decision_value.errors import SettingsError

MOST_LISTED = 40


@lru_cache(maxsize=2**16)
def fold(text: str) -> str:
    """Plain lower-case letters, so that "Hojbjerg" finds Højbjerg, and "ngolo" N'Golo."""
    return " ".join(anyascii(text).lower().replace("'", "").replace("-", " ").split())


def matching(query: str, names: Mapping[int, Sequence[str]]) -> list[int]:
    """The ids that a search means, each with its names: the id or a whole name, else whole words, else parts."""
    wanted, folded = fold(query), {key: [fold(name) for name in own] for key, own in names.items()}
    words = wanted.split()
    exact = [key for key, own in folded.items() if wanted in (str(key), *own)]
    by_word = [key for key, own in folded.items() if set(words) <= set(" ".join(own).split())]
    return exact or by_word or [key for key, own in folded.items() if all(word in " ".join(own) for word in words)]


def find_one(query: str | int, names: Mapping[int, Sequence[str]], kind: str) -> int:
    """The one team or player that a search means."""
    found = matching(str(query), names)
    if len(found) == 1:
        return found[0]
    options = sorted(f"{names[key][0]} ({key})" for key in found or names)
    choose = f" Choose from: {', '.join(options[:MOST_LISTED])}." if found or len(options) <= MOST_LISTED else ""
    fault = f"Several {kind}s match" if found else f"No {kind} matches"
    raise SettingsError(f"{fault} {query!r}.{choose}")
