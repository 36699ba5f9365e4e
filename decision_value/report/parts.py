"""What was written of a report, so that the next one need make only what has changed."""

from pathlib import Path

import msgspec

from decision_value.store.checksums import has_checksum


class Part(msgspec.Struct):
    """One season's files, or the trust page's, or the front page's."""

    checksums: dict[str, str] = {}  # by file
    section: dict[str, str] = {}  # what the front page says of a season
    key: str = ""  # a fingerprint of all that a season's files were made from
    match_keys: dict[str, str] = {}  # the same for each match's page

    def is_in(self, folder: Path) -> bool:
        return all(has_checksum(folder / name, checksum) for name, checksum in self.checksums.items())


def checksums_of(parts: dict[str, Part]) -> dict[str, str]:
    return {name: checksum for part in parts.values() for name, checksum in part.checksums.items()}
