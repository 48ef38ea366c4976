"""Nothing here opens a socket."""

from ipaddress import ip_address

import pytest

from vmcontrol.network import check_entry, is_address, refused_networks
from vmcontrol.proxy import journal


@pytest.mark.parametrize(
    ("text", "entry", "address"),
    [
        (" Shop.TEST. ", "shop.test", False),
        ("bücher.test", "xn--bcher-kva.test", False),
        ("127.0.0.2/32", "127.0.0.2", True),
        ("[::1]", "::1", True),
        ("::ffff:127.0.0.2", "127.0.0.2", True),
        ("127.1.0.0/16", "127.1.0.0/16", True),
    ],
)
def test_entries_are_normalised(text, entry, address):
    assert (check_entry(text), check_entry(entry), is_address(entry)) == (entry, entry, address)


@pytest.mark.parametrize(
    "text",
    [
        *("", "a b", "a..test", "-i", '"/etc/passwd"', "http://a.test", "a.test:80", "*.a.test"),
        *("127.1", "0x7f000001", "0.0.0.0/0", "::/8", "::1%lo", "straße.test", "a" * 64, "a\0"),
    ],
)
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match=r"domain|too wide"):
        check_entry(text)


def is_refused(address, *listed):
    return any(ip_address(address) in network for network in refused_networks(listed))


def test_every_kind_of_inward_range_is_refused():
    firsts = ("0.0.0.0", "10.0.0.0", "100.64.0.0", "169.254.0.0", "172.16.0.0", "192.168.0.0")
    sixes = ("::", "::1", "fd00::", "fe80::", "64:ff9b::7f00:1", "2002:7f00:1::")
    assert all(map(is_refused, (*firsts, "172.31.255.255", "255.255.255.255", *sixes)))
    assert not any(map(is_refused, ("192.0.2.1", "203.0.113.1", "2001:db8::1")))


def test_listing_an_address_opens_no_other():
    listed = ("shop.test", "127.0.0.2", "127.1.0.0/16")
    addresses = ("127.0.0.1", "127.0.0.2", "127.0.0.3", "127.1.2.3", "::1")
    assert [is_refused(each, *listed) for each in addresses] == [True, False, True, False, True]


def test_the_log_is_bounded_and_allowed_requests_do_not_crowd_out_blocked_ones(tmp_path):
    path = tmp_path / "requests"
    for _ in range(2):  # The bound survives a restart.
        log = journal.Journal(path)
        for number in range(journal.NEW_UNTIL + 50):
            log.add(f"allowed 443 {number}.shop.test")
    log.add("unlisted 80 other.test")
    entries, cursor = [], 0
    while (batch := journal.read(path, cursor))[0]:
        entries, cursor = entries + batch[0], batch[1]
    assert len(entries) == journal.NEW_UNTIL + 2
    assert [entry[:3] for entry in entries[-2:]] == [("*", 0, True), ("other.test", 80, False)]
