"""The walk's inner loop: draw many moves, and score only those that the policy gives a chance.

Scoring a move costs O(n²). Its signs, which are how the rows of the few nodes that it touches
would change, cost O(n), and the policy has said what each sign is worth at each node.
"""

from typing import NamedTuple

import numpy as np

from testbed.designers.gnn.advice import SIGNS
from testbed.search import Graph, moves
from testbed.search.chance import uniform
from testbed.search.compiling import Bools, Floats, Ints, Singles, hot, index, piece
from testbed.search.mover import EDITS, Mover, edited
from testbed.search.scorer import Scorer, aligned_rows, less
from testbed.search.step import DELAY, FAILURE, State, attempt, leeway, plain_rise

MOST_EDITS = 12  # the rest of a larger move go unseen, and so do nodes beyond that many
_HIGHEST_BAR = 0.2
_CURIOSITY = 0.002  # the share of hopeless moves that are scored, so that none is out of reach
_THRIFT = 0.5  # under 1, as the likeliest moves are those that change least
_MEMORY = 3000  # draws


class Log(NamedTuple):
    """A ring of the last moves scored. The next row holds the move at hand."""

    written: Ints  # one number
    nodes: Ints  # those touched, then -1
    signs: Singles
    pairs: Ints  # those flipped, then -1
    added: Bools
    room: Singles  # the rise allowed, in units of heat
    taken: Bools


class Screen(NamedTuple):
    through: Singles  # as in `Routes`, with rows as wide as the scorer's
    link_terms: Singles  # n x n x 2: worth and ease
    node_terms: Singles  # n x 2 x SIGNS: rise and doubt
    overall: Singles
    bar: Floats  # one number: the chance of being taken at which a move is always scored
    row: Singles
    log: Log


def screen_for(n: int, logged: int = 1) -> Screen:
    shape = logged, MOST_EDITS
    log = Log(
        np.zeros(1, np.int32),
        nodes=np.zeros(shape, np.int32),
        signs=np.zeros((*shape, SIGNS), np.float32),
        pairs=np.zeros((*shape, 2), np.int32),
        added=np.zeros(shape, np.bool_),
        room=np.zeros(logged, np.float32),
        taken=np.zeros(logged, np.bool_),
    )
    terms = np.zeros((n, n, 2), np.float32), np.zeros((n, 2, SIGNS), np.float32)
    overall = np.array([0, 0, 0, 1], np.float32)
    return Screen(aligned_rows(n, n), *terms, overall, np.full(1, 0.01), aligned_rows(1, n)[0], log)


@hot
def run(
    state: State, screen: Screen, draws: int, heat: float, price: float, unit: float, effort: float
) -> None:
    """Scoring a move costs about as much as `effort` draws."""
    log, bar, timed = screen.log, screen.bar, state.goal[DELAY] + state.goal[FAILURE]
    for _ in range(draws):
        if not moves.draw(state.mover):
            continue
        limit, entry = leeway(state, heat, price), log.written[0] % len(log.room)
        log.room[entry] = (limit - plain_rise(state)) / unit
        per_tick = 1 / max(state.values[DELAY], 1.0)
        _describe(state.mover, state.table, screen, entry, per_tick, timed / unit)
        chance = 1 / (1 + np.exp(-log_odds(screen, entry)))
        spent, gained = 1.0, 0.0
        if (chance / bar[0]) ** 3 + _CURIOSITY < uniform(state.mover.chance):
            moves.undo(state.mover)
        else:
            log.taken[entry] = attempt(state, limit, True) < np.inf
            log.written[0] = (log.written[0] + 1) % 2**30
            spent, gained = 1 + effort, _THRIFT * effort * log.taken[entry]
        # A move is worth scoring if that yields as many taken moves as going on drawing does.
        bar[0] = min(_HIGHEST_BAR, bar[0] + (gained - bar[0] * spent) / (_MEMORY + 100 * effort))


@hot
def log_odds(screen: Screen, entry: int) -> float:
    """That a logged move is taken."""
    log = screen.log
    ease, rise, doubt = screen.overall[0], np.float32(0), screen.overall[3]
    for edit in range(MOST_EDITS):
        a, b = log.pairs[entry, edit, 0], log.pairs[entry, edit, 1]
        if a < 0:
            break
        worth = screen.link_terms[a, b, 0] + screen.overall[2]
        rise += -worth if log.added[entry, edit] else worth
        ease += screen.link_terms[a, b, 1] + screen.overall[1]
    for place in range(MOST_EDITS):
        node = log.nodes[entry, place]
        if node < 0:
            break
        for sign in range(SIGNS):
            rise += screen.node_terms[node, 0, sign] * log.signs[entry, place, sign]
            doubt += screen.node_terms[node, 1, sign] * log.signs[entry, place, sign]
    return float(ease + (log.room[entry] - rise) / doubt)


@piece
def _describe(
    mover: Mover, table: Scorer, screen: Screen, entry: int, per_tick: float, scale: float
) -> None:
    """Write the present move to the log. Where delay has no weight, it has no signs."""
    log, count = screen.log, 0
    for place in range(MOST_EDITS):
        log.nodes[entry, place] = log.pairs[entry, place, 0] = -1
    for edit in range(min(mover.tally[EDITS], MOST_EDITS)):
        a, b = edited(mover, edit)
        log.pairs[entry, edit, 0], log.pairs[entry, edit, 1] = a, b
        log.added[entry, edit] = mover.graph.linked[a, b]
        for node in (a, b):
            new = scale > 0 and count < MOST_EDITS
            for place in range(count):
                new &= log.nodes[entry, place] != node
            if new:
                log.nodes[entry, count] = node
                _offer_row(mover.graph, table, node, screen.row)
                _read_signs(table, screen, node, log.signs[entry, count], per_tick, scale)
                count += 1


@piece
def _offer_row(graph: Graph, table: Scorer, node: int, new: Singles) -> None:
    """What a node's row would be if its new neighbours' rows stayed as they are."""
    degree = index(graph.degree[node])
    for slot in range(0, degree, 2):
        a, b = graph.neighbours[node, slot], graph.neighbours[node, min(slot + 1, degree - 1)]
        from_a, from_b = table.rows[table.current[a]], table.rows[table.current[b]]
        to_a, to_b = table.ticks[node, a], table.ticks[node, b]
        if slot:
            for other in range(len(new)):
                new[other] = less(new[other], less(to_a + from_a[other], to_b + from_b[other]))
        else:
            for other in range(len(new)):
                new[other] = less(to_a + from_a[other], to_b + from_b[other])


@piece
def _read_signs(
    table: Scorer, screen: Screen, node: int, signs: Singles, per_tick: float, scale: float
) -> None:
    """How far the row on offer rises and falls: by the traffic through the node, and plainly."""
    n, new = len(table.ticks), screen.row
    old, through, zero = table.rows[table.current[node]], screen.through[node], np.float32(0)
    change = fall = fall_squared = plain_change = plain_fall = plain_squared = squared = zero
    for other in range(len(new)):
        # The node itself and the padding are 0 ticks away, and stay so.
        step = (new[other] - old[other]) * np.float32(old[other] > 0)
        down = less(step, zero)
        change += step * through[other]
        squared += step * step * through[other]
        fall -= down * through[other]
        fall_squared += down * down * through[other]
        plain_change += step
        plain_fall -= down
        plain_squared += down * down
    busy, plain = scale * per_tick, scale * per_tick / n**2
    signs[0], signs[1] = busy * max(float(change + fall), 0.0), busy * fall
    signs[2], signs[3] = plain * max(float(plain_change + plain_fall), 0.0), plain * plain_fall
    signs[4] = busy * per_tick * max(float(squared - fall_squared), 0.0)
    signs[5], signs[6] = busy * per_tick * fall_squared, plain * per_tick * plain_squared
