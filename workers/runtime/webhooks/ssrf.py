"""Where callbacks may go. A key must not be a way to reach what only the server can."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

from workers.store.errors import InvalidRequestError

Resolver = Callable[[str], Awaitable[list[str]]]

# While a name server is down, look-ups would take all of the event loop's own threads, which write uploads.
_resolvers = ThreadPoolExecutor(128, "resolver")


async def resolve(host: str) -> list[str]:
    found = await asyncio.wrap_future(_resolvers.submit(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM))
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


class Guard:
    def __init__(self, allowed: Iterable[str], resolver: Resolver = resolve) -> None:
        """`allowed` holds networks, and names or addresses with or without a port."""
        self._names = {entry.lower() for entry in allowed}
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in self._names:
            with suppress(ValueError):
                self._networks.append(ip_network(entry, strict=False))
        self._resolve = resolver

    async def addresses(self, url: httpx.URL) -> list[str]:
        """Those of the host's addresses that may be connected to: at least one."""
        return self._permitted(url, await self._resolve(url.raw_host.decode()))

    def check(self, url: httpx.URL) -> None:
        """Refuse early what needs no look-up to tell."""
        with suppress(ValueError):
            self._permitted(url, ["127.0.0.1", "::1"] if url.host == "localhost" else [str(ip_address(url.host))])

    def _permitted(self, url: httpx.URL, addresses: list[str]) -> list[str]:
        port = url.port or {"http": 80, "https": 443}[url.scheme]
        if self._names & {url.host, f"{url.host}:{port}", f"[{url.host}]:{port}"}:
            return addresses
        if permitted := [each for each in addresses if is_public(each) or self._in_allowed_network(each)]:
            return permitted
        raise InvalidRequestError(
            f"callbacks to {url.host} are refused, as its address is loopback, private or link-local; "
            "to allow them, list it in SEQWARP_WEBHOOK_ALLOW"
        )

    def _in_allowed_network(self, address: str) -> bool:
        return any(ip_address(address) in network for network in self._networks)
