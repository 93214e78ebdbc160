extends: two_networks
description: The database lies behind the servers, so it takes a pivot.

networks:
  backend: 192.168.3.0/24
  spare: 192.168.4.0/24

hosts:
  router1: {address: [192.168.1.1, 192.168.2.1, 192.168.3.1, 192.168.4.1]}
  other_server_1: {tags: published}
  other_server_2: null
  ad_server:
    address: 192.168.3.2
    services: [active_directory, windows_login]
    data: admin/passwords
  db_server: {address: 192.168.3.3, tags: []}

firewall:
  allow:
    backend_access: {from: [smb_server, web_server], to: [ad_server, db_server]}
    directory: {from: ad_server, to: [servers, clients]}
    database: {from: db_server, to: clients}

goal:
  known_data: {outside_node: User1/DatabaseData}
