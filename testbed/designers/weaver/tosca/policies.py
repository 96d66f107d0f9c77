"""The policies that bear on placement: anti-affinity and scaling."""

import re
from typing import Any, NamedTuple

from testbed.designers.weaver.tosca.definitions import entries, mapping
from testbed.designers.weaver.tosca.template import Node, Template
from testbed.inputs.spec import suggestion

_APART = re.compile(r"anti[-_.]?(coll?ocat|affinity)", re.IGNORECASE)


class Policies(NamedTuple):
    apart: list[list[Node]]  # no two of a list share a server
    instances: dict[Node, Any]


def policies(template: Template) -> Policies:
    found = Policies([], {})
    for steps, name, body in entries(template.body.get("policies")):
        lineage = template.definitions.lineage("policy_types", mapping(body).get("type"))
        properties = mapping(body, "properties")
        words = [*(ancestor.name for ancestor in lineage), str(properties.get("policy"))]
        instances = properties.get("default_instances", properties.get("min_instances"))
        apart = any(map(_APART.search, words))
        if not apart and instances is None:
            template.remark("Ignored the policies", name)
            continue
        targets = []
        for target in _names(body.get("targets")):
            group = mapping(template.body, "groups", target)
            for member in _names(group.get("members")) if group else [target]:
                if member not in template.nodes:
                    remedy = suggestion(member, template.nodes)
                    place = template.top, "policies", *steps
                    raise template.fault(place, f"no node template is called {member!r}; {remedy}")
                targets.append(template.nodes[member])
        if apart:
            found.apart.append(targets)
        else:
            found.instances.update(dict.fromkeys(targets, instances))
    return found


def _names(listed: Any) -> list[str]:
    return [str(name) for name in (listed if isinstance(listed, list) else [listed]) if name]
