"""The modules as Salt's own loader loads them, without the cost of a daemon."""

import importlib
import sys

import salt.config
import salt.loader
from salt_lab import DEPLOY

TOKEN = "classifier-token"


def shared_module(name):
    """Import part of the client from where `utils_dirs` would put it."""
    if str(DEPLOY / "_utils") not in sys.path:
        sys.path.append(str(DEPLOY / "_utils"))
    return importlib.import_module(f"holdfast_salt.{name}")


class Master:
    def __init__(self, folder, *urls, **settings):
        self.token_file = folder / "token"
        self.token_file.write_text(TOKEN + "\n")
        self.cache_dir = folder / "cache/holdfast"
        self.opts = salt.config.apply_master_config(
            {
                "id": "the_master",
                "cachedir": str(folder / "cache"),
                "extension_modules": str(folder / "modules"),
                "module_dirs": [str(DEPLOY)],
                "utils_dirs": [str(DEPLOY / "_utils")],
                "master_tops": {"holdfast": {}},
                "holdfast": {
                    "urls": list(urls),
                    "token_file": str(self.token_file),
                    "timeout": 30,
                    **settings,
                },
            }
        )

    def pillar(self, minion_id="web1", **options):
        opts = {**self.opts, "grains": {"id": minion_id}, **options}
        return salt.loader.pillars(opts, {})["holdfast"](minion_id, {})

    def error(self, minion_id="web1", **options):
        [error] = self.pillar(minion_id, **options)["_errors"]
        return error

    def top(self, module="holdfast", **minion_opts):
        pillar = {"holdfast": {"environment": "production"}}
        opts = {"id": "web1", "pillar": pillar, **minion_opts}
        return salt.loader.tops(self.opts)[module](opts=opts, grains={})

    def settings(self):
        return shared_module("settings").Settings.from_opts(self.opts)
