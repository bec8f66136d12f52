"""Which job returns are highstates, and how each ended."""

import pytest
from salt_master import shared_module

select = shared_module("runs").select

TAG = "salt/job/20260105080000000000/ret/web1"
GOOD = {"a": {"result": True, "changes": {"x": 1}, "duration": 1500}}
BAD = {"a": {"result": False, "changes": {}, "comment": "no", "__id__": "a"}}
BUSY = 'The function "state.apply" is running as PID 7 and was started at 08:00'


@pytest.mark.parametrize(
    ("data", "outcome"),
    [
        ({}, "ok"),
        ({"fun": "state.highstate", "fun_args": ["queue=True"]}, "ok"),
        ({"fun_args": [{"__kwarg__": True, "test": False}]}, "ok"),
        ({"return": BAD | {"b": GOOD["a"]}}, "ok"),
        ({"return": BAD, "retcode": 2, "success": True}, "failed"),
        ({"return": BAD, "retcode": None}, "failed"),
        ({"return": "VALUE_TRIMMED"}, "ok"),
        ({"return": "VALUE_TRIMMED", "retcode": 2}, "failed"),
        ({"return": ["Pillar failed to render"], "retcode": 5}, "compile_failed"),
        ({"fun_args": ["test=True"]}, "noop"),
        ({"fun_args": [{"test": True}], "return": BAD, "retcode": 2}, "noop"),
        ({"return": {"a": {"result": None, "changes": {"x": 1}}}}, "noop"),
        ({"return": BAD | {"b": {"result": None}}, "retcode": 2}, "failed"),
        ({"fun_args": ["mock=True"]}, "noop"),
        ({"return": {"result": True, "comment": "Job queued for execution"}}, None),
        ({"return": [BUSY], "retcode": 1}, None),
        ({"return": {"name": "x", "result": "False", "comment": "Disabled"}}, None),
        ({"fun_args": ["role.web"]}, None),
        ({"fun_args": [{"mods": "role.web"}]}, None),
        ({"fun": "test.ping"}, None),
        ({"fun": ["state.apply", "test.ping"]}, None),
        ({"id": "web2"}, None),
        ({"cmd": "_minion_event"}, None),
    ],
)
def test_a_return_gives_its_outcome(data, outcome):
    usual = {"id": "web1", "fun": "state.apply", "retcode": 0, "return": GOOD}
    result = select(TAG, usual | data)
    assert (result and result.body()["outcome"]) == outcome
