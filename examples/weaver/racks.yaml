# The shipped catalogue, for a hall whose racks take switches of at most six ports.
extends: shipped
rules:
  new-switch:
    options:
      large: {ports: 6, cost: 30}
