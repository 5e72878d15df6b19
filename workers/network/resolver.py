"""The sandbox's DNS resolver. It asks nobody, so a lookup leaks nothing.

Each name gets an address of its own, and a reverse lookup of that gives the name back when it is dialled.
"""

import contextlib
import ipaddress
import socket
import zlib

import dns.exception
import dns.message
import dns.name
import dns.rcode
import dns.rdatatype
import dns.reversename
import dns.rrset

_ADDRESSES = ipaddress.IPv4Network("198.18.0.0/15")  # Reserved for benchmarks, and never routed.
_MAX_NAMES = _ADDRESSES.num_addresses // 2
_LOCALHOST, _INVALID = dns.name.from_text("localhost"), dns.name.from_text("invalid")


class Resolver:
    def __init__(self) -> None:
        self._names: dict[dns.name.Name, dns.name.Name] = {}  # By the reverse name of their address.
        self._own_name = socket.gethostname().lower()

    def answer(self, data: bytes) -> bytes | None:
        """None for what is no query."""
        with contextlib.suppress(dns.exception.DNSException, ValueError):
            query = dns.message.from_wire(data)
            [question], response = query.question, dns.message.make_response(query, recursion_available=True)
            name, kind = question.name, question.rdtype
            if kind == dns.rdatatype.PTR:
                found = self._names[name].to_text() if name in self._names else None
            else:
                found = self._address_of(name.canonicalize())
            if not found:
                response.set_rcode(dns.rcode.NXDOMAIN)
            elif kind in (dns.rdatatype.A, dns.rdatatype.PTR):
                response.answer.append(dns.rrset.from_text(name, 60, "IN", kind, found))
            return response.to_wire()
        return None

    def _address_of(self, name: dns.name.Name) -> str | None:
        if name.is_subdomain(_LOCALHOST) or name.to_text(omit_final_dot=True) == self._own_name:
            return "127.0.0.1"
        if name.is_subdomain(_INVALID) or len(self._names) > _MAX_NAMES:
            return None
        index = zlib.crc32(name.to_digestable())  # So that a new worker gives a name the same address.
        while True:
            address = str(_ADDRESSES[index % _ADDRESSES.num_addresses])
            if self._names.setdefault(dns.reversename.from_address(address), name) == name:
                return address
            index += 1


def serve_names(server: socket.socket) -> None:
    resolver = Resolver()
    while True:
        data, sender = server.recvfrom(4096)
        if response := resolver.answer(data):
            with contextlib.suppress(OSError):
                server.sendto(response, sender)
