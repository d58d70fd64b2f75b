"""Every protocol, by name."""

from importlib import import_module

from sessionwatch.core.choice import PROTOCOL_NAMES
from sessionwatch.protocols.formats.protocol import Protocol

PROTOCOLS: dict[str, Protocol] = {
    name: import_module(f"sessionwatch.protocols.formats.{name.replace('-', '_')}").PROTOCOL
    for name in PROTOCOL_NAMES
}
