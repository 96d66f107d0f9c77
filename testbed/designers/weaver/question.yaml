# The test question: generated requirement 900062 of size 5, with names. It is never trained on.
#
# The least is 49 steps. 42 are the same in every solution. Both `api` replicas must be near `web`
# and on two servers, and `db` is in the other zone: three servers, two switches, two WAN lines.
format: 1
name: question
budget: 1060
frame: 0
components:
  north: {kind: zone, servers: 8, ports: 8, distance: 3ms}
  south: {kind: zone, servers: 16, ports: 8, distance: 3ms}
  web: {cpu: 2, memory: 4GiB, spread: zone, zone: south}
  auth: {cpu: 6, spread: server, protected: true}
  logs: {spread: zone}
  db: {cpu: 4, spread: zone, zone: north}
  api: {memory: 16GiB, replicas: 2, spread: server, protected: true}
relations:
  - {source: web, target: logs, delay: 8.97ms, bandwidth: 40Mbit}
  - {source: web, target: auth, delay: 0.91ms, bandwidth: 10Mbit}
  - {source: web, target: api, delay: 2.45ms, bandwidth: 60Mbit}
  - {source: web, target: db, delay: 10.28ms, bandwidth: 40Mbit}
  - {source: api, target: db, delay: 13.39ms, bandwidth: 60Mbit}
  - {kind: apart, source: logs, target: db}
