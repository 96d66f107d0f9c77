# A cluster that fills several racks. A topology designer links their switches, so that the
# failure of any one switch leaves the others connected.
#   testbed weave examples/weaver/analytics.yaml --out analytics.woven.yaml
name: analytics
catalogue: racks.yaml
components:
  hall: {kind: zone}
  ingest: {cpu: 8, memory: 16GiB, replicas: 3, spread: server}
  worker: {cpu: 8, memory: 32GiB, replicas: 6, spread: server}
  store: {cpu: 8, memory: 32GiB, replicas: 3, spread: server}
relations:
  - {source: ingest, target: worker, delay: 3ms, bandwidth: 12Mbit}
  - {source: worker, target: store, delay: 3ms, bandwidth: 12Mbit}
fabric: {designer: anneal, k: 2, steps: 20000}
