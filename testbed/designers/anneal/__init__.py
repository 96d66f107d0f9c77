"""The fair annealer: it solves the same problem as the learned designers."""

from testbed import Design, Designer, Problem


class Anneal(Designer):
    """Simulated annealing over feasible graphs, for the lowest delay and then the fewest links."""

    def design(self, problem: Problem) -> Design:
        from testbed.designers.anneal.schedule import Annealing

        return Annealing(problem).finish()
