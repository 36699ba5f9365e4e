"""Writers' files as sources."""

import json
import xml.etree.ElementTree as ET

from tests.formats import events
from tests.formats.script import TEAMS
from tests.kit import write


def feed(folder, writer, files, prefix=""):
    """Write the files, and give the inline table of a matches.toml that names them."""
    arguments = [f'provider = "{writer.partition("_")[0]}"']
    for argument, given in files.items():
        for name, content in given if isinstance(given, list) else [given]:
            content = ET.tostring(content) if isinstance(content, ET.Element) else content
            write(folder / f"{prefix}{name}", content.encode() if isinstance(content, str) else content)
        names = [prefix + name for name, _ in given] if isinstance(given, list) else prefix + given[0]
        arguments.append(f"{argument} = {json.dumps(names)}")
    return f"{{ {', '.join(arguments)} }}"


def listing(folder, *entries):
    """Each entry is the lines of one match, whose id is its place among them unless it has one."""
    numbered = ({"id": number} | entry for number, entry in enumerate(entries, 1))
    text = "".join("[[match]]\n" + "".join(f"{key} = {value}\n" for key, value in entry.items()) for entry in numbered)
    write(folder / "matches.toml", text.encode())
    return folder


def one_match(folder, writer, files, **more):
    return listing(folder, {"events": feed(folder, writer, files)} | more)


def public_files(scripts):
    """Wyscout's public data set, with a match for each id in `scripts`."""
    return {
        "teams.json": [{"wyId": side + 1, "name": name} for side, name in enumerate(TEAMS)],
        "players.json": events.wyscout_players(0) + events.wyscout_players(1),
        "matches_England.json": [events.wyscout_record(plays, key) for key, plays in scripts.items()],
        "events_England.json": [event for key, plays in scripts.items() for event in events.wyscout_events(plays, key)],
    }
