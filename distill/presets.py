"""Load the presets in recipes.toml. `xsearch --help` imports this module, so it uses only the standard library."""

import tomllib
from pathlib import Path
from typing import Any

PRESETS: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_name("recipes.toml").read_text("utf-8"))
