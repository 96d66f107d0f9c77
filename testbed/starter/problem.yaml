# yaml-language-server: $schema=schemas/problem.json
# Which links among 16 sites? `testbed design problem.yaml --with anneal --out best.graphml`
nodes: 16
delays: {uniform: [1ms, 10ms]}  # of every possible link; or {file: delays.csv}
demand: uniform  # all pairs alike; or root, or {file: demand.csv}
k: 2  # still connected after any one node fails
max_degree: 4
max_links: 24
seconds: 2
