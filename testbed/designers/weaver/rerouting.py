"""New routes for a configuration's flows, after its links have changed."""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import networkx as nx

from testbed.designers.weaver.configuration import Configuration
from testbed.designers.weaver.layout import TOLERANCE
from testbed.designers.weaver.outline import ends
from testbed.designers.weaver.parts import Part
from testbed.designers.weaver.routing import sending_ms

Parts = dict[str, Part]


class Refusal(Exception):
    """This configuration cannot take these links, so the search goes on."""


def changed(part: Part, **attributes: Any) -> Part:
    return replace(part, attributes=part.attributes | attributes)


def overhead_of(configuration: Configuration) -> float:
    """What the catalogue's own routing reserved on a link for each Mbit/s of a flow."""
    links = [link.attributes for link in configuration.of("link")]
    reserved = sum(link["bandwidth"] - link["free_bandwidth"] for link in links)
    flows = [part for part in configuration.parts if part.route]
    carried = sum(flow.attributes["bandwidth"] * (len(flow.route) - 1) for flow in flows)
    return float(round(reserved / carried, 6)) if carried else 1.0


def reroute(parts: Parts, overhead: float, frame: int) -> None:
    """The flows with the tightest delays choose first, each the quickest path that has room."""
    graph: nx.Graph[str] = nx.Graph()
    for link in (part for part in parts.values() if part.kind == "link"):
        own = link.attributes
        delay = own["delay"] + sending_ms(frame, own["bandwidth"])
        graph.add_edge(*ends(link), name=link.name, delay=delay, free=own["bandwidth"])
    flows = [part for part in parts.values() if part.route]
    for flow in sorted(flows, key=lambda flow: flow.attributes["delay"] or math.inf):
        rate, allowed = overhead * flow.attributes["bandwidth"], flow.attributes["delay"]
        try:
            route = nx.dijkstra_path(graph, flow.route[0], flow.route[-1], partial(_delay, rate))
        except nx.NetworkXNoPath:
            raise Refusal(f"no path has {rate:g} Mbit/s free for {flow.name}") from None
        latency = round(nx.path_weight(graph, route, "delay"), 9)
        if allowed is not None and latency > allowed + TOLERANCE:
            raise Refusal(f"{flow.name} takes {latency:g} ms, over the {allowed:g} allowed")
        for hop in pairwise(route):
            graph.edges[hop]["free"] -= rate
        parts[flow.name] = replace(changed(flow, latency=latency), route=tuple(route))
    for _, _, edge in graph.edges(data=True):
        parts[edge["name"]] = changed(parts[edge["name"]], free_bandwidth=round(edge["free"], 9))


def _delay(rate: float, _a: str, _b: str, edge: dict[str, Any]) -> Any:
    """None hides a link from networkx."""
    return edge["delay"] if edge["free"] + TOLERANCE >= rate else None
