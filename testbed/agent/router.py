"""The os-ken app that installs the orchestrator's tables, and changes table when links fail."""

import functools
import struct
import traceback
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from os_ken.base.app_manager import OSKenApp
from os_ken.controller import ofp_event
from os_ken.controller.handler import CONFIG_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from os_ken.lib import hub
from os_ken.ofproto.ofproto_protocol import ProtocolDesc

from testbed.agent import plan, wire
from testbed.agent.plan import NetworkPlan, RoutingPlan
from testbed.agent.wire import Message

Match = tuple[tuple[str, Any], ...]
Rules = dict[tuple[int, Match], tuple[int, ...]]

_PATIENCE_S = 120  # since the last switch answered
_NETRONOME, _SELECTION_METHOD = 0x154D, 1
# What a select group hashes must be known before a flow starts and be the same in all its packets,
# which rules out source ports and UDP's ports.
_HASHED = {"ipv4_src": (11, 4), "ipv4_dst": (12, 4), "tcp_dst": (14, 2)}


class Router(OSKenApp):  # type: ignore[misc]
    line: ClassVar[Any]  # to the agent
    users_app: ClassVar[Callable[[str], None]]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.switches: dict[int, Any] = {}
        self.answers = hub.Queue()
        self.tables: dict[frozenset[int], Rules] = {}
        self.installed: Rules = {}
        self.groups: dict[tuple[int, tuple[int, ...], int], int] = {}
        self.down: set[tuple[int, int]] = set()
        self.passive = False
        self.errors: list[str] = []
        hub.spawn(self._serve)

    def _serve(self) -> None:
        requests = {"ready": lambda _: None, "network": self._expect, "routing": self._route}
        while True:
            request, answer = wire.receive(self.line.recv), Message("done")
            try:
                requests[request.kind](request.body)
            except Exception as error:
                traceback.print_exc()
                answer = Message("failed", f"failed: {error}")
            self.line.sendall(wire.encode(answer))

    def _expect(self, network: NetworkPlan) -> None:
        self.size = network["switches"]
        self.link_at = {port: arc // 2 for arc, port in enumerate(plan.ports(network).arcs)}
        if network["app"] is not None:
            self.passive = True
            Router.users_app(network["app"])

    def _route(self, routing: RoutingPlan) -> None:
        self._await(self.size - len(self.switches), "connect")
        self.routing = routing
        self.tables = {
            frozenset(table["down"]): {
                (switch, tuple(match.items())): tuple(ports)
                for switch, match, ports in table["rules"]
            }
            for table in routing["tables"]
        }
        changed = self._install(self.tables.get(frozenset(), {}))
        for switch in changed:
            self.switches[switch].send_barrier()
        self._await(len(changed), "confirm their routes")
        if self.errors:
            raise ValueError(f"a switch refused a route: {self.errors[0]}")

    def _await(self, count: int, what: str) -> None:
        try:
            for _ in range(count):
                self.answers.get(timeout=_PATIENCE_S)
        except hub.QueueEmpty:
            raise TimeoutError(f"the switches did not {what}") from None
        while not self.answers.empty():
            self.answers.get()

    def _install(self, rules: Rules) -> set[int]:
        changes: Rules = dict.fromkeys(self.installed.keys() - rules.keys(), ())
        changes |= {
            key: ports
            for key, ports in rules.items()
            if ports != self.installed.get(key) or len(ports) > 1  # the seed may be new
        }
        for (switch, match), ports in changes.items():
            datapath = self.switches[switch]
            group = self._group(switch, ports) if len(ports) > 1 else None
            datapath.send(_flow_mod(datapath.ofproto.OFP_VERSION, match, ports, group))
        self.installed = rules
        return {switch for switch, _ in changes}

    def _group(self, switch: int, ports: tuple[int, ...]) -> int:
        key = switch, ports, self.routing["seed"]
        if key not in self.groups:
            self.groups[key] = len(self.groups)
            # With one hash for all switches, flows that agree at one hop would agree at the next.
            basis = hash(key) & 0xFFFFFFFF
            datapath = self.switches[switch]
            datapath.send_msg(_select_group(datapath, self.groups[key], ports, basis))
        return self.groups[key]

    @set_ev_cls(ofp_event.EventOFPStateChange, MAIN_DISPATCHER)  # type: ignore[untyped-decorator]
    def _on_connection(self, event: Any) -> None:
        self.switches[event.datapath.id - 1] = event.datapath
        self.answers.put(None)

    @set_ev_cls(ofp_event.EventOFPBarrierReply, MAIN_DISPATCHER)  # type: ignore[untyped-decorator]
    def _on_barrier(self, event: Any) -> None:
        if not self.passive:
            self.answers.put(None)

    @set_ev_cls(ofp_event.EventOFPErrorMsg, [CONFIG_DISPATCHER, MAIN_DISPATCHER])  # type: ignore[untyped-decorator]
    def _on_error(self, event: Any) -> None:
        if not self.passive:
            self.errors.append(f"OpenFlow error {event.msg.type}/{event.msg.code}")

    @set_ev_cls(ofp_event.EventOFPPortStatus, MAIN_DISPATCHER)  # type: ignore[untyped-decorator]
    def _on_port(self, event: Any) -> None:
        port, constants = event.msg.desc, event.msg.datapath.ofproto
        place = event.msg.datapath.id - 1, port.port_no
        if place in self.link_at and self.tables:
            failed = port.state & constants.OFPPS_LINK_DOWN
            (self.down.add if failed else self.down.discard)(place)
            links = frozenset(self.link_at[place] for place in self.down)
            if links in self.tables:
                hub.spawn_after(self.routing["reroute_after_s"], self._install, self.tables[links])


@functools.cache  # many switches share a rule, and os-ken is slow to encode one
def _flow_mod(version: int, match: Match, ports: tuple[int, ...], group: int | None) -> bytes:
    protocol = ProtocolDesc(version)
    parser, constants = protocol.ofproto_parser, protocol.ofproto
    keys: dict[str, Any] = {"command": constants.OFPFC_DELETE_STRICT}
    if ports:
        output = parser.OFPActionOutput(ports[0])
        action = output if group is None else parser.OFPActionGroup(group)
        keys = {
            "instructions": [parser.OFPInstructionActions(constants.OFPIT_APPLY_ACTIONS, [action])]
        }
    message = parser.OFPFlowMod(
        protocol,
        priority=len(match),  # the closer match wins
        match=parser.OFPMatch(**dict(match)),
        out_port=constants.OFPP_ANY,
        out_group=constants.OFPG_ANY,
        **keys,
    )
    message.set_xid(0)
    message.serialize()
    return bytes(message.buf)


def _select_group(datapath: Any, number: int, ports: tuple[int, ...], basis: int) -> Any:
    parser, constants = datapath.ofproto_parser, datapath.ofproto
    buckets = [parser.OFPBucket(port, [parser.OFPActionOutput(port)]) for port in ports]
    return parser.OFPGroupMod(
        datapath,
        type_=constants.OFPGT_SELECT,
        group_id=number,
        buckets=buckets,
        properties=[_HashSelection(basis)],
    )


class _HashSelection(NamedTuple):
    """Open vSwitch's group property that names the hashed fields. os-ken has no class for it."""

    basis: int

    def serialize(self) -> bytes:
        body = struct.pack("!II4x16sQ", _NETRONOME, _SELECTION_METHOD, b"hash", self.basis)
        for field, size in _HASHED.values():
            body += struct.pack("!HBB", 0x8000, field << 1, size) + b"\xff" * size
        length = 4 + len(body)
        return struct.pack("!HH", 0xFFFF, length) + body + bytes(-length % 8)
