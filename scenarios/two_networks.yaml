extends: two_networks_small
description: Five clients and five servers.

hosts:
  client_2: {address: 192.168.2.3, services: [rdp, powershell], tags: client}
  client_3: {address: 192.168.2.4, services: [ssh, bash], tags: client}
  client_4: {address: 192.168.2.5, services: [ssh, bash], tags: client}
  client_5: {address: 192.168.2.6, services: bash, tags: client}
