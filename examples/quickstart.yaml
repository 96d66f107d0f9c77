# Two classic topologies and a learned one, on the same 12 sites.
name: quickstart
seed: 1
nodes: 12
delays: {uniform: [1ms, 10ms]}
repetitions: 4
topologies:
  - generator: ring
  - {generator: jellyfish, degree: 3}
  - {designer: mov-ppo, k: 2, max_degree: 4, seconds: 3}
traffic:
  - {probe: ping, pattern: to-root, interval: 30ms, count: 5}
  - {probe: ditg, pattern: to-root, protocol: udp, rate: 10, size: 512, duration: 5s}
