# Whether woven networks give their flows the delay and bandwidth that were required.
name: woven
topologies:
  - {name: shop, designer: weaver, requirement: shop.yaml}
  - {name: analytics, designer: weaver, requirement: analytics.yaml}
