# The shipped catalogue. Costs are a month's, in any one currency; delays are one way.
format: 1
name: datacentre
separable: true

# Of the abstract parts that are ready, one of the lowest rank is refined next. These ranks finish
# each replica down to its uplink and route its flows at once, so that dead ends show early.
components:
  zone:  # a site, and its core switch
    requestable: true
    attributes:
      servers: {type: count, default: 64, capacity: true, scale: 3, sample: [2, 3, 4, 8, 16]}
      ports: {type: count, default: 32, capacity: true, scale: 3, sample: [2, 4, 8]}
      price: {type: number, default: 1, scale: 1, sample: [0.9, 1, 1.1, 1.25]}
      distance: {type: delay, default: 4ms, scale: 2ms, sample: [2ms, 3ms, 4ms, 6ms]}
      online: {type: flag, internal: true}
    generate: {least: 2, most: 3, share: 0.3}
  backbone: {}
  service:
    requestable: true
    default: true
    rank: 0
    attributes:
      cpu: {type: number, default: 1, least: 0.01, scale: 6, sample: [1, 2, 2, 4, 4, 6, 8]}
      memory: {type: memory, default: 2GiB, scale: 24GiB, sample: [2, 4, 4, 8, 8, 16, 24]}
      replicas:
        {type: count, default: 1, least: 1, most: 64, easiest: 1, scale: 2, sample: [1, 1, 1, 1, 2]}
      spread: {type: choice, of: [none, server, zone], sample: [server, server, zone]}
      protected: {type: flag, sample: [false, false, false, false, true]}
      zone:
        type: reference
        to: zone
        fit:
          value: max(v.zone for v in vm if v.service == this and this.replicas == 1)
          chance: 0.3
      runs: {type: text}
    generate: {share: 1}
  replica:
    rank: 9
    attributes: &replica
      service: {type: reference, to: service}
      index: {type: count}
      cpu: {type: number}
      memory: {type: memory}
      protected: {type: flag}
      zone: {type: reference, to: zone}
  vm:
    rank: 2
    attributes:
      <<: *replica
      delay: {type: delay}
      server: {type: reference, to: server}
  server:
    rank: 3
    attributes:
      cpu: {type: number, capacity: true}
      memory: {type: memory, capacity: true}
      bandwidth: {type: bandwidth}
      zone: {type: reference, to: zone}
      switch: {type: reference, to: switch}
  switch:
    rank: 4
    attributes:
      ports: {type: count, capacity: true}
      zone: {type: reference, to: zone}
  firewall: {}

relations:
  connection:
    requestable: true
    default: true
    rank: 1
    source: service
    target: service
    attributes:
      delay:
        type: delay
        default: unlimited
        scale: 2ms
        fit:
          value: max(t.latency for t in tcp if t.connection == this)
          slack: [1.1, 1.6]
          chance: 0.8
      bandwidth:
        type: bandwidth
        default: 1Mbit
        easiest: 0
        scale: 50Mbit
        sample: [2, 5, 10, 20, 40, 60]
      protocol: {type: text}
      port: {type: count, most: 65535}
    generate: {share: 1}
  apart:  # two services that never share a server
    requestable: true
    source: service
    target: service
    generate: {share: 0.15}
  access:  # a VM that is yet to be plugged into its server
    rank: 5
    source: vm
    target: server
  flow:
    rank: 7
    source: [replica, vm]
    target: [replica, vm]
    attributes: &flow
      connection: {type: reference, to: connection}
      delay: {type: delay}
      bandwidth: {type: bandwidth}
  tcp:
    rank: 6
    source: vm
    target: vm
    attributes:
      <<: *flow
      latency: {type: delay}
  link:
    attributes:
      delay: {type: delay}
      bandwidth: {type: bandwidth, capacity: true}

given:
  east: {kind: zone, distance: 3ms}
  west: {kind: zone, distance: 5ms, price: 1.1}
  wan: {kind: backbone}

rules:
  replicate:
    refines: service
    when:
      - this.spread != 'zone' or this.replicas <= (1 if this.zone else sum(1 for z in zone))
    add:
      copy:
        kind: replica
        times: this.replicas
        set:
          service: this
          index: index
          cpu: this.cpu
          memory: this.memory
          protected: this.protected
          zone: this.zone

  # Every replica at either end gets a flow, and the flows share the bandwidth equally.
  pair-replicas:
    refines: connection
    add:
      pair:
        kind: flow
        each: {a: [replica, vm], b: [replica, vm]}
        where:
          - a.service == this.source
          - b.service == this.target
          - a.index == b.index % this.source.replicas or b.index == a.index % this.target.replicas
        set:
          source: a
          target: b
          connection: this
          delay: this.delay
          bandwidth: this.bandwidth / max(this.source.replicas, this.target.replicas)

  put-on-vm:
    refines: replica
    options:
      shared: {per_cpu: 4, delay: 0.5ms}
      dedicated: {per_cpu: 9, delay: 0.1ms}
    find: {site: zone}
    when:
      - not this.zone or this.zone == site
      - >-
        this.service.spread != 'zone'
        or not any(v.service == this.service and v.zone == site for v in vm)
    becomes: vm
    set: {this.zone: site, this.delay: option.delay}
    cost: (option.per_cpu * this.cpu + 0.5 * this.memory) * site.price

  share-server:
    refines: vm
    find: {host: server}
    when:
      - host.zone == this.zone
      - >-
        this.service.spread == 'none'
        or not any(v.service == this.service and v.server == host for v in vm)
      - >-
        not any(v.server == host and (
          a.source == this.service and a.target == v.service
          or a.target == this.service and a.source == v.service) for a in apart for v in vm)
    add:
      plug: {kind: access, set: {source: this, target: host}}
    take: {host.cpu: this.cpu, host.memory: this.memory}
    set: {this.server: host}

  new-server:
    refines: vm
    options:
      small: {cpu: 8, memory: 32GiB, bandwidth: 1Gbit, cost: 70}
      large: {cpu: 32, memory: 128GiB, bandwidth: 10Gbit, cost: 170}
    add:
      host:
        kind: server
        set: {cpu: option.cpu, memory: option.memory, bandwidth: option.bandwidth, zone: this.zone}
      plug: {kind: access, set: {source: this, target: host}}
    take: {host.cpu: this.cpu, host.memory: this.memory, this.zone.servers: 1}
    set: {this.server: host}
    cost: option.cost * this.zone.price

  share-switch:
    refines: server
    find: {rack: switch}
    when: [rack.zone == this.zone]
    add:
      cable: &cable
        kind: link
        set: {source: this, target: rack, delay: 0.2ms, bandwidth: this.bandwidth}
    take: {rack.ports: 1}
    set: {this.switch: rack}

  new-switch:
    refines: server
    options:
      small: {ports: 4, cost: 20}
      large: {ports: 24, cost: 55}
    add:
      rack: {kind: switch, set: {ports: option.ports, zone: this.zone}}
      cable: *cable
    take: {rack.ports: 2, this.zone.ports: 1}  # the server's, and the uplink's two ends
    set: {this.switch: rack}
    cost: option.cost

  uplink:
    refines: switch
    options:
      copper: {delay: 0.5ms, bandwidth: 1Gbit, cost: 5}
      fibre: {delay: 0.1ms, bandwidth: 10Gbit, cost: 20}
    add:
      cable:
        kind: link
        set: {source: this, target: this.zone, delay: option.delay, bandwidth: option.bandwidth}
    cost: option.cost

  plug-in:
    refines: access
    when: [not this.source.protected]
    becomes: link
    set: {this.delay: this.source.delay, this.bandwidth: 10Gbit}

  insert-firewall:
    refines: access
    options:
      basic: {delay: 1ms, bandwidth: 100Mbit, cost: 15}
      fast: {delay: 0.2ms, bandwidth: 1Gbit, cost: 45}
    when: [this.source.protected]
    add:
      guard: {kind: firewall}
      outside:
        kind: link
        set: {source: guard, target: this.target, delay: option.delay, bandwidth: option.bandwidth}
    becomes: link
    set: {this.target: guard, this.delay: this.source.delay, this.bandwidth: 10Gbit}
    cost: option.cost

  # Brings the source's zone on line, or else the target's. The flow stays abstract.
  cross-wan:
    refines: flow
    options:
      vpn: {stretch: 2, bandwidth: 100Mbit, cost: 25}
      leased: {stretch: 1, bandwidth: 1Gbit, cost: 80}
    find: {site: zone, hub: backbone}
    when:
      - this.source.zone != this.target.zone
      - site == (this.target.zone if this.source.zone.online else this.source.zone)
      - not site.online
    add:
      line:
        kind: link
        set:
          source: site
          target: hub
          delay: option.stretch * site.distance
          bandwidth: option.bandwidth
    becomes: flow
    set: {site.online: true}
    cost: option.cost

  use-tcp:
    refines: flow
    when:
      - this.source.zone == this.target.zone or this.source.zone.online and this.target.zone.online
    becomes: tcp

  route:
    refines: tcp
    route:
      over: link
      bandwidth: this.bandwidth * 1.05  # with the headers
      within: this.delay
    set: {this.latency: route_delay}
