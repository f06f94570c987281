import sys

import pytest

from tests.commands import run_program

# Raising the audit event opens no socket.
ATTEMPT = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))"


def test_a_connection_beyond_loopback_is_refused_and_noted(outside_connections):
    sys.audit("socket.connect", None, ("127.0.0.1", 80))
    with pytest.raises(OSError, match="loopback"):
        sys.audit("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0)
    assert "loopback" in run_program("-c", ATTEMPT, program=sys.executable).err
    assert len(outside_connections.read_text().splitlines()) == 2
    outside_connections.unlink()
