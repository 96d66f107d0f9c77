# A web shop with a copy of its database in a second zone. Delays are one way.
#   testbed weave examples/weaver/shop.yaml --out shop.woven.yaml
name: shop
budget: 900
components:
  paris: {kind: zone, distance: 2ms}
  milan: {kind: zone, distance: 4ms, price: 0.9}
  web: {cpu: 2, memory: 4GiB, replicas: 2, spread: server, protected: true, zone: paris}
  orders: {cpu: 4, memory: 8GiB}
  database: {cpu: 4, memory: 16GiB, zone: paris}
  standby: {cpu: 2, memory: 16GiB, zone: milan}
relations:
  - {source: web, target: orders, delay: 3ms, bandwidth: 8Mbit, protocol: http}
  - {source: orders, target: database, delay: 1.5ms, bandwidth: 4Mbit}
  - {source: database, target: standby, delay: 12ms, bandwidth: 2Mbit}
