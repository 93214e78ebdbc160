"""What a network is made of: addresses, services and data."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from netsecgame.errors import InputError

# Narrower than `ipaddress.is_private`, which also claims the ranges that examples use as public.
PRIVATE_RANGES = tuple(
    (int(network[0]), int(network[-1]))
    for network in map(ipaddress.IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))
)


def is_private_range(first_address: int, last_address: int) -> bool:
    """The rules compile this too, so it stays a plain loop."""
    private = False
    for first, last in PRIVATE_RANGES:
        private |= (first <= first_address) & (last_address <= last)
    return private


class Value:
    __slots__ = ()

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"malformed {cls.__name__}: {error}") from None


@dataclass(frozen=True, order=True, slots=True)
class IP(Value):
    """An IPv4 address."""

    ip: str

    def __str__(self) -> str:
        return self.ip

    def __int__(self) -> int:
        try:
            return int(ipaddress.IPv4Address(self.ip))
        except ValueError:
            raise InputError(f"{self.ip!r} is not an address such as 192.168.1.2") from None

    @classmethod
    def from_int(cls, number: int) -> Self:
        return cls(str(ipaddress.IPv4Address(int(number))))

    def is_private(self) -> bool:
        return is_private_range(address := int(self), address)


@dataclass(frozen=True, order=True, slots=True)
class Network(Value):
    """A range of addresses in CIDR form. Host bits may be set."""

    ip: str
    mask: int

    def __str__(self) -> str:
        return f"{self.ip}/{self.mask}"

    @classmethod
    def from_bounds(cls, first_address: int, last_address: int) -> Self:
        host_bits = int(last_address - first_address).bit_length()
        return cls(IP.from_int(first_address).ip, 32 - host_bits)

    def bounds(self) -> tuple[int, int]:
        """Its first and last address, as numbers."""
        try:
            network = ipaddress.IPv4Network(str(self), strict=False)
        except ValueError:
            raise InputError(f"'{self}' is not a network such as 192.168.1.0/24") from None
        return int(network.network_address), int(network.broadcast_address)

    def is_private(self) -> bool:
        return is_private_range(*self.bounds())


@dataclass(frozen=True, order=True, slots=True)
class Service(Value):
    """A program on a host. A local one shows only to whoever controls the host."""

    name: str
    type: str = "unknown"
    version: str = "unknown"
    is_local: bool = True


@dataclass(frozen=True, order=True, slots=True)
class Data(Value):
    """An item of data. Owner, id and type identify it; size and content do not."""

    owner: str
    id: str
    size: int = field(default=0, compare=False)
    type: str = ""
    content: str = field(default="", compare=False, repr=False)


LOGFILE = Data("system", "logfile", type="log")
