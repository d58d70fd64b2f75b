"""Every protocol. When two plans were written at the same moment, the earlier line wins."""

from sessionwatch.protocols.generic import GENERIC
from sessionwatch.protocols.session_memory import SESSION_MEMORY
from sessionwatch.protocols.session_protocol import SESSION_PROTOCOL
from sessionwatch.protocols.track_session import TRACK_SESSION

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        SESSION_PROTOCOL,
        TRACK_SESSION,
        SESSION_MEMORY,
        GENERIC,
    )
}
