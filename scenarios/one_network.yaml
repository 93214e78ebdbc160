extends: two_networks
description: Five clients and five servers on one flat network.

networks:
  clients: null

hosts:
  router1: {address: 192.168.1.1}
  client_1: {address: 192.168.1.7}
  client_2: {address: 192.168.1.8}
  client_3: {address: 192.168.1.9}
  client_4: {address: 192.168.1.10}
  client_5: {address: 192.168.1.11}
