# Long links and a wide tolerance, as an emulated CPU on a real clock is slow.
tolerance: 50ms
topologies:
  - name: ../Zürich
    links: [[a b, "$(x)", 100ms], ["$(x)", "=1+1", 150ms], ["=1+1", a b, 900ms]]
traffic:
  - {probe: ping, count: 5, interval: 200ms}
  - {probe: ditg, rate: 5, duration: 3s}
