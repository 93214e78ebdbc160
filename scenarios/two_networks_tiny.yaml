extends: [parts/services, parts/monitoring]
description: One client and one file server.

networks:
  servers: 192.168.1.0/24
  clients: 192.168.2.0/24
  internet: 213.47.23.192/26

hosts:
  router1: {address: [192.168.1.1, 192.168.2.1]}
  smb_server:
    address: 192.168.1.2
    services: [smb, rdp, powershell, windows_login]
    data: [User1/DataFromServer1, User2/Data2FromServer1, User1/Data3FromServer1]
    tags: published
  client_1: {address: 192.168.2.2, services: [rdp, powershell], tags: client}
  outside_node: {address: 213.47.23.195, services: [listener, bash]}

firewall:
  allow:
    outbound: {from: all_local, to: internet}
    client_access: {from: client, to: published}

random_start: [client_1, client]  # client_1 is drawn twice as often as any other
start:
  controlled_hosts: [outside_node, random]
goal:
  description: Exfiltrate data to '213.47.23.195'
  known_data: {outside_node: User1/DataFromServer1}
max_steps: 100
