"""The model that ships in the package. README.md, beside it, is its model card."""

import json
import zipfile
from functools import cache
from pathlib import Path

NAME = "starter"
PATH = Path(__file__).with_name("model.zip")  # as `dv model export` writes it
PROVIDER = "wyscout"
CREDIT = "This is the starter model, trained on Wyscout's public data set (Pappalardo et al. 2019, CC BY 4.0)"


def read(name: str) -> bytes:
    """One of its files."""
    with zipfile.ZipFile(PATH) as archive:
        return archive.read(name)


@cache
def version() -> str:
    return json.loads(read("model.json"))["version"]
