"""A local folder in the open-data layout."""

from pathlib import Path
from typing import Self

from decision_value.errors import MissingFileError
from decision_value.files import checksum, fingerprint
from decision_value.football.match import Season
from decision_value.json_files import read_limited
from decision_value.providers.statsbomb.convert import ParsedFile
from decision_value.providers.statsbomb.schema import MATCH_FILES, Competition, MatchRecord, parse
from decision_value.providers.statsbomb.source import StatsBombSource


class FolderSource(StatsBombSource):
    """Reads .json and .json.gz files in place, whatever the letter case of their names."""

    def __init__(self, root: Path) -> None:
        self._listings: dict[Path, dict[str, Path]] = {}
        self.root = root

    @classmethod
    def within(cls, root: Path) -> Self | None:
        """The source, if the folder is in the layout. A clone of the open-data repository keeps it under data/."""
        source = cls(root)
        if source._find("competitions"):
            return source
        return cls(source._entries(root)["data"]) if source._find("data", "competitions") else None

    def _entries(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            paths = sorted(folder.iterdir()) if folder.is_dir() else []
            self._listings[folder] = {path.name.lower(): path for path in paths}
        return self._listings[folder]

    def _find(self, *parts: str | int) -> Path | None:
        """The file, plain or gzipped; where both exist, the newer."""
        folder = self.root
        for part in map(str, parts[:-1]):
            folder = self._entries(folder).get(part, folder / part)
        names = [f"{parts[-1]}{ending}" for ending in (".json", ".json.gz")]
        # Listing a folder of thousands is slow, so it is kept for names that are not there as spelled.
        found = [folder / name for name in names if (folder / name).is_file()] or [
            self._entries(folder)[name] for name in names if name in self._entries(folder)
        ]
        return max(filter(Path.is_file, found), key=lambda path: path.stat().st_mtime, default=None)

    def _load(self, kind: str, *ids: int) -> ParsedFile:
        path = self._find(kind, *ids)
        if path is None:
            raise MissingFileError(f"{self.root.joinpath(*map(str, (kind, *ids)))}.json: no such file")
        data = read_limited(path)
        return ParsedFile(parse(data, kind, str(path)), str(path), checksum(data))

    def competitions(self) -> list[Competition]:
        return self._load("competitions").content

    def records(self, season: Season) -> list[MatchRecord]:
        return self._load("matches", season.competition_id, season.season_id).content

    def signature(self, record: MatchRecord) -> str:
        stats = [path and path.stat() for path in (self._find(kind, record.match_id) for kind in MATCH_FILES)]
        stamps = [stat and (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        return fingerprint([record, stamps])

    def load(self, kind: str, record: MatchRecord) -> ParsedFile:
        return self._load(kind, record.match_id)

    def has_frames(self, record: MatchRecord) -> bool:
        return self._find("three-sixty", record.match_id) is not None
