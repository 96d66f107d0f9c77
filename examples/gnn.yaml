# A learned design beside classic topologies, on 64 sites. All have 128 links and 4 ports a node,
# and the classic ones are placed as well as annealing can place them.
name: gnn
seed: 1
nodes: 64
delays: {uniform: [1ms, 10ms]}
demand: uniform
repetitions: 3
topologies:
  - {generator: torus, shape: 8x8}
  - {generator: jellyfish, degree: 4}
  - {generator: min-hops, degree: 4}
  - {designer: gnn, k: 2, max_degree: 4, max_links: 128, steps: 200000}
traffic:
  - {probe: ping, pattern: permutation, interval: 30ms, count: 3}
