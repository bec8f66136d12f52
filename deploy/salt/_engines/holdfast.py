"""engine: tell holdfast of highstates, salt-cloud, key changes and minion starts."""

import time
from collections.abc import Mapping
from typing import Any

import salt.utils.event  # type: ignore[import-untyped]
from holdfast_salt import cache, events, runs
from holdfast_salt.outbox import Outbox
from holdfast_salt.settings import Settings

# Salt's loader supplies the master's options.
__opts__: Mapping[str, Any]

_PRUNE_SECONDS = 60 * 60


def start() -> None:
    """Forward events until the master stops."""
    settings = Settings.from_opts(__opts__)
    # Two queues, so that the many results push no rarer event out.
    outbox, results = Outbox(settings), Outbox(settings)
    next_prune = time.monotonic()
    with salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"]) as bus:
        while True:
            heard = bus.get_event(tag="salt/", full=True, auto_reconnect=True)
            if heard:
                event = events.select(
                    heard["tag"], heard["data"], settings.domain_suffix
                )
                if event:
                    outbox.add(event)
                elif result := runs.select(heard["tag"], heard["data"]):
                    results.add(result)
            if time.monotonic() >= next_prune:
                cache.prune(settings.cache_dir)
                next_prune = time.monotonic() + _PRUNE_SECONDS
