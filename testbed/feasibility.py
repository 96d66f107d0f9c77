"""Whether any graph keeps a problem's limits. Apart from `search`, which takes long to import."""

from typing import Literal, get_args

Objective = Literal["delay", "links", "cable", "throughput", "failure"]
OBJECTIVES: tuple[str, ...] = get_args(Objective)


def fewest_links(n: int, k: int) -> int:
    """The size of the smallest k-connected graph."""
    return n - 1 if k == 1 else (n * k + 1) // 2


def why_impossible(
    n: int, k: int, max_degree: int | None = None, max_links: int | None = None
) -> str | None:
    """Why no graph keeps these limits, with the remedy; None if one does."""
    if n < 2:
        return f"a design needs at least 2 nodes, not {n}"
    if not 0 < k < n:
        return f"k is {k}, but {n} nodes allow 1 to {n - 1}: change k"
    links = fewest_links(n, k)
    degree = -(-2 * links // n)
    if max_degree is not None and max_degree < degree:
        odd = " (an odd number of nodes cannot all have an odd degree)" if degree > k > 1 else ""
        return (
            f"max_degree is {max_degree}, but a {k}-connected graph on {n} nodes needs a node "
            f"with {degree} links{odd}: raise max_degree to {degree}" + " or lower k" * (k > 1)
        )
    if max_links is not None and max_links < links:
        return (
            f"max_links is {max_links}, but a {k}-connected graph on {n} nodes needs {links} "
            f"links: raise max_links to {links}" + " or lower k" * (k > 1)
        )
    return None
