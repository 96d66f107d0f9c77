"""The `gnn` designer."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import Field

from testbed import Budget, Design, Designer, Problem
from testbed.inputs.spec import FilePath

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.npz")


class Gnn(Designer):
    """A trained graph network that drafts a design and guides the annealer. Needs no training."""

    class Options(Designer.Options):
        weights: FilePath | None = Field(None, description="a policy of your own training")

    options: Options
    handles = frozenset({"objective", "pareto", "max_changes"})

    @classmethod
    def inputs(cls, options: Options) -> Iterable[Path]:
        return [SHIPPED_WEIGHTS]

    def design(self, problem: Problem) -> Design | Sequence[Design]:
        from testbed.designers.anneal.schedule import solve
        from testbed.designers.gnn.guide import PolicyGuide, compile_for

        compile_for(problem)
        budget = Budget(problem)  # before torch is imported, so that `seconds` counts that
        from testbed.designers.gnn.policy import Policy

        policy = Policy.load(self.options.weights or SHIPPED_WEIGHTS)
        return solve(problem, PolicyGuide(problem, policy.advise), budget)
