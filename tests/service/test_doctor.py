import pytest

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from service.doctor import CHECKS


def test_a_misspelt_setting_is_named_and_what_others_set_is_not(monkeypatch):
    for name in ("URL", "KEY", "PORT", "SERVICE_HOST", "REDIS_PORT", "S3_PORT"):
        monkeypatch.setenv(f"EVERLEARN_{name}", "1")
    assert CHECKS["settings"](Settings())
    monkeypatch.setenv("EVERLEARN_ADMIN_KEY", "secret")
    with pytest.raises(Unavailable, match=r"^EVERLEARN_ADMIN_KEY is no setting; .* EVERLEARN_ADMIN_KEYS\?$"):
        CHECKS["settings"](Settings())
