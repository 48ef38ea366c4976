"""Frames are only judged here. None is sent."""

import socket
import struct

import pytest

from vmcontrol.proxy import control, packet_filter, squid

TCP, UDP, ICMP = 6, 17, 1
OWN = "198.51.100.4"
SYN, ACK = 0x02, 0x10


def frame(target, protocol, port, flags=SYN, fragment=0, options=b""):
    ends = socket.inet_aton("10.0.2.15") + socket.inet_aton(target)
    header = struct.pack("!B5xHxB2x", 0x45 + len(options) // 4, fragment, protocol) + ends + options
    return bytes(12) + b"\x08\x00" + header + struct.pack("!HH9xB6x", 5000, port, flags)


def passes(sent):
    return packet_filter.may_pass(
        sent, packet_filter.outside(packet_filter.refused([OWN, "fe80::1%eth0", "::1"]))
    )


@pytest.mark.parametrize("protocol", [TCP, UDP, ICMP])
def test_only_public_addresses_can_be_called(protocol):
    assert passes(frame("203.0.113.9", protocol, 443))
    hosts_own = (OWN, "10.0.2.2", "10.0.2.3", "127.0.0.1", "0.0.0.0", "255.255.255.255")
    for target in (*hosts_own, "172.18.0.3", "192.168.1.1", "169.254.0.7", "224.0.0.1"):
        assert not passes(frame(target, protocol, 6379)), target


def test_the_guest_can_get_an_address_look_names_up_and_answer_the_host():
    assert passes(bytes(12) + b"\x08\x06" + bytes(28))
    assert passes(frame("255.255.255.255", UDP, 67))
    assert passes(frame("10.0.2.3", UDP, 53))
    assert passes(frame("10.0.2.3", TCP, 53))
    assert passes(frame("10.0.2.2", TCP, 40000, SYN | ACK))
    assert not passes(frame("10.0.2.2", UDP, 53))


def test_what_cannot_be_judged_does_not_pass():
    answer = frame("10.0.2.2", TCP, 40000, ACK)
    assert not any(passes(answer[:length]) for length in range(len(answer)))
    assert not passes(frame("10.0.2.2", TCP, 40000, ACK, fragment=0x2000))
    assert not passes(frame("10.0.2.2", TCP, 6379, options=bytes([ACK]) * 16))
    assert not passes(bytes(12) + b"\x86\xdd" + bytes(60))


def test_a_proxy_refuses_the_hosts_public_address_too_unless_it_is_listed():
    assert "127.0.0.1" in control.own_addresses()
    for allow, is_refused in (([], True), ([OWN], False)):
        text = squid.configuration("open", allow, ("127.0.0.9", 3128), "hosts", [OWN, "127.0.0.1"])
        assert (f"acl refused dst {OWN}/32\n" in text) == is_refused
