import ctypes
import signal

import pytest
from numba.core import caching, event

from audit.contracts.compiled import compiled


@pytest.fixture
def nowhere_to_cache(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)


def double(value):
    return 2 * value


def test_code_compiles_where_no_folder_can_be_written(nowhere_to_cache):
    assert compiled()(double)(4) == 8


def test_no_module_asks_numba_for_a_cache_itself(pytestconfig):
    folders = (pytestconfig.rootpath / name for name in ("audit", "attacks", "defenses"))
    asking = [path for folder in folders for path in folder.rglob("*.py") if "cache=True" in path.read_text()]
    assert [each.name for each in asking] == ["compiled.py"]


def test_ctrl_c_in_a_callback_of_the_compiler_is_not_lost(nowhere_to_cache):
    class Pressing(event.RecordingListener):
        def on_start(self, _):
            ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with event.install_listener("numba:compile", Pressing()), pytest.raises(KeyboardInterrupt):
            compiled()(double)(4)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
