import socket

import pytest

from everlearn.core.errors import InvalidInput, Unavailable
from everlearn.core.settings import Settings
from service.server import _bind, _require_keys_if_public


def test_every_address_means_both_families():
    """A machine with no IPv6 has no ::1 to try."""
    with _bind("*", 0) as listener:
        listener.listen()
        for address in ["127.0.0.1", *["::1"] * _has_ipv6_loopback()]:
            with socket.create_connection((address, listener.getsockname()[1])), listener.accept()[0] as peer:
                assert peer.getpeername()[0].endswith(address)


def test_every_address_needs_keys():
    with _bind("*", 0) as listener, pytest.raises(InvalidInput, match="EVERLEARN_ADMIN_KEYS"):
        _require_keys_if_public(listener.getsockname()[0], Settings())


def test_a_machine_with_no_ipv6_listens_on_ipv4_and_refuses_an_ipv6_host(monkeypatch):
    monkeypatch.setattr(socket, "AF_INET6", 255)  # a family that the kernel lacks
    with _bind("*", 0) as listener:
        assert listener.getsockname()[0] == "0.0.0.0"
    with pytest.raises(Unavailable, match=r"can't listen on ::1:0: .*not supported"):
        _bind("::1", 0)


def _has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True
