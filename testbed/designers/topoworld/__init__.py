"""TopoWorld: a gymnasium environment in which each action adds or removes one link."""

import gymnasium

from testbed.designers.topoworld.environment import TopoWorld, TopoWorlds

__all__ = ["TopoWorld", "TopoWorlds"]

gymnasium.register(
    "TopoWorld-v0",
    entry_point=f"{__name__}:TopoWorld",
    vector_entry_point=f"{__name__}:TopoWorlds",
    disable_env_checker=True,  # on each step it would warn about a vector reward
)
