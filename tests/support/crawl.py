"""The site's routes, and the pages that a person reaches by its links."""

import html
import re
from collections import Counter, deque
from urllib.parse import parse_qsl, urljoin, urlsplit

from django.urls import get_resolver, resolve

_LINK = re.compile(r'<a\b[^>]*?\bhref="([^"#]+)')
_MOST_OF_A_KIND, _MOST_STUDIES = 3, 6


def routes_in(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern)
        yield from routes_in(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]


def all_routes():
    return set(routes_in(get_resolver().url_patterns))


def crawl(client, starts, is_page):
    """One address for each route and each set of templates that it draws, by its route.

    Django's test environment must be set up, or a response names no templates.
    """
    waiting, queued, asked, pages = deque(starts), set(starts), Counter(), {}
    while waiting:
        parts = urlsplit(address := waiting.popleft())
        route, query = resolve(parts.path).route, dict(parse_qsl(parts.query))
        section = query.get("section", "")
        asked[kind := (route, section, "" if section else min(query, default=""))] += 1
        most = 1 if query else _MOST_STUDIES if "/study/" in route else _MOST_OF_A_KIND
        if not is_page(route) or asked[kind] > most:
            continue
        response = client.get(address)
        assert response.status_code in (200, 302), (address, response.status_code)
        if response.status_code == 302:
            links = [response.url]
        else:
            templates = {each.name or "" for each in response.templates}
            ours = frozenset(name for name in templates if "/widgets/" not in name)
            pages.setdefault((route, section, ours), address)
            links = map(html.unescape, _LINK.findall(response.text))
        for link in (urljoin(address, each) for each in links):
            if link.startswith("/") and link not in queued:
                queued.add(link)
                waiting.append(link)
    return [(route, address) for (route, *_), address in pages.items()]
