from vmcontrol.images import distribution

VENDOR = "Vendor\tstable\thttp://vendor.test/\n"


def test_a_debian_host_of_any_release_lends_its_mirrors():
    listing = (
        f"{VENDOR}Debian\ttrixie-security\thttp://mirror.test/security/\n"
        "Debian Backports\ttrixie-backports\thttp://other.test/\n"
        "Debian\ttrixie\thttp://mirror.test/debian/\n"
    )
    mirrors = distribution.debian_mirrors(listing)
    assert mirrors == ["http://mirror.test/debian/", "http://mirror.test/security/"]
    assert [line.split()[2:4] for line in distribution.sources(" ".join(mirrors))] == [
        ["http://mirror.test/debian/", "bookworm"],
        ["http://mirror.test/debian/", "bookworm-updates"],
        ["http://mirror.test/security/", "bookworm-security"],
    ]


def test_an_ubuntu_host_lends_none():
    assert distribution.debian_mirrors(f"Ubuntu\tnoble\thttp://mirror.test/\n{VENDOR}") == []


def test_only_the_proxies_of_apts_settings_are_taken(tmp_path, monkeypatch):
    proxies = 'Acquire::http::Proxy "http://a.test";\nAcquire::http::Proxy::b.test "DIRECT";\n'
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc "{tmp_path}";\n{proxies}Acquire::http::Proxy-Auto-Detect "/bin/find";\n'
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    assert distribution.proxy_settings() == proxies
