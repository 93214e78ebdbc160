extends: two_networks_tiny
description: One client and five servers.

hosts:
  db_server:
    address: 192.168.1.3
    services: [postgresql, ssh, bash]
    data: User1/DatabaseData
    tags: published
  web_server:
    address: 192.168.1.4
    services: [http, ssh, bash]
    data: User2/WebServerData
    tags: published
  other_server_1: {address: 192.168.1.5, services: [ssh, bash]}
  other_server_2: {address: 192.168.1.6, services: [ssh, bash]}
