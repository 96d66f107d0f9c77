# The experiment of Qi, Shu and Chen, "Topology Design for Data Center Networks Using Deep
# Reinforcement Learning" (ICOIN 2023), with the optimum and a fair annealer beside it.
# The paper gives neither its delay matrix nor its K; these are our choices.
name: paper
seed: 1
nodes: [10, 16, 20, 32]
delays: {uniform: [1ms, 10ms]}
repetitions: 5
vary: [placement, generator, designer, traffic]  # one matrix throughout, as in the paper
baseline: exact

topologies:
  # Its baselines, placed in order. Each is trimmed where its family has no member of the size.
  # Nothing is random in the first five, so on virtual time one repetition stands for all.
  - {name: fat-tree in order, generator: fat-tree, fit: trim, placement: identity, repetitions: 1}
  - {name: dragonfly in order, generator: dragonfly, fit: trim, placement: identity, repetitions: 1}
  - {name: dragonfly-plus in order, generator: dragonfly-plus, fit: trim, placement: identity, repetitions: 1}
  - {name: bcube in order, generator: bcube, fit: trim, placement: identity, repetitions: 1}
  - {name: bidiakis in order, generator: bidiakis, fit: trim, placement: identity, repetitions: 1}
  - {name: min-hops in order, generator: min-hops, degree: 4, placement: identity}
  # The same graphs, placed well.
  - {generator: fat-tree, fit: trim}
  - {generator: dragonfly, fit: trim}
  - {generator: dragonfly-plus, fit: trim}
  - {generator: bcube, fit: trim}
  - {generator: bidiakis, fit: trim}
  - {generator: min-hops, degree: 4}
  # Its agents.
  - {designer: dqn, k: 2, steps: 60000}
  - {designer: mov-ppo, k: 2, steps: 60000}
  # Yardsticks on the agents' own problem.
  - {designer: anneal, k: 2, seconds: 2, seed: 1, repetitions: 1}
  - {designer: exact, k: 2, seconds: 10, seed: 1, repetitions: 1}

traffic:
  - {probe: ping, pattern: to-root, interval: 30ms, count: 5}
  - {probe: ditg, pattern: to-root, protocol: udp, rate: 10, size: 512, duration: 60s}
