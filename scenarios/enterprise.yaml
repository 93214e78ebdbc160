# Customer records lie in a vault that the office cannot reach. The ways in:
#
#   short and loud   office -> web portal or intranet -> database -> internet
#   long and quiet   office -> file server -> jump host -> database -> backup server -> internet
#
# Stolen logins on the long way look like administrators at work, and its copies look like backups.
# The sensors' rates are illustrative.
extends: [parts/services, parts/catalogue]
description: Five zones and eight sensors; the quiet route to the database is not the shortest.

networks:
  dmz: 10.0.1.0/24
  office: 10.0.2.0/24
  servers: 10.0.3.0/24
  management: 10.0.4.0/24
  vault: 10.0.5.0/24
  internet: 203.0.113.0/24

services:
  smtp: {version: 3.7.11}
  dns: {name: domain, version: 9.18.28}
  ipp: {version: "2.0"}

hosts:
  web_portal: {address: 10.0.1.10, count: 2, services: [http, ssh, bash], tags: application}
  mail_relay: {address: 10.0.1.20, services: [smtp, ssh, bash]}
  name_server: {address: 10.0.1.30, services: [dns, bash]}

  workstation: {address: 10.0.2.10, count: 10, services: [rdp, powershell]}
  printer: {address: 10.0.2.100, count: 2, services: [ipp, http]}

  file_server:
    address: 10.0.3.10
    count: 2
    services: [smb, rdp, powershell]
    data: finance/budget
  intranet: {address: 10.0.3.20, services: [http, bash], data: hr/handbook, tags: application}
  domain_controller:
    address: 10.0.3.30
    services: [active_directory, windows_login]
    data: admin/password_hashes
  mail_store: {address: 10.0.3.40, services: [smtp, bash], data: staff/mailboxes}

  jump_host: {address: 10.0.4.10, count: 2, services: [ssh, bash]}
  monitoring: {address: 10.0.4.20, services: [http, bash]}

  customer_db:
    address: 10.0.5.10
    services: [postgresql, ssh, bash]
    data: [sales/customer_records, sales/invoices]
    tags: database
  analytics_db:
    address: 10.0.5.11
    services: [postgresql, ssh, bash]
    data: sales/monthly_totals
    tags: database
  backup_server: {address: 10.0.5.20, services: [nfs, ssh, bash]}

  command_server: {address: 203.0.113.66, services: [listener, bash]}

firewall:
  allow:
    outbound: {from: all_local, to: internet}
    staff: {from: office, to: [dmz, servers]}
    applications: {from: application, to: database}
    administration: {from: [file_server, domain_controller], to: management}
    jump: {from: jump_host, to: [dmz, servers, vault]}

random_start: workstation
start:
  controlled_hosts: [command_server, random]
  known_networks: [management, vault]  # from the workstation's routing table
goal:
  description: Copy the customer records to the command server
  known_data: {command_server: sales/customer_records}
max_steps: 100

window: 3

benign:
  admin_login: {hosts: [servers, management, vault], rate: 0.01}
  vulnerability_scan: {hosts: [dmz, servers], rate: 0.004}
  cloud_upload: {hosts: workstation, rate: 0.004}
  report_query: {hosts: database, rate: 0.01}
  backup: {hosts: [file_server, vault], rate: 0.01}
  offsite_sync: {hosts: backup_server, rate: 0.01}

sensors:
  perimeter_ids:
    covers: [dmz, office, vault]
    detects: [exfiltration, web_exploit, other_exploit, cloud_upload, offsite_sync]
    fn: 0.2
    fp: 0.002
  internal_ids:
    covers: [servers, vault]
    detects: [port_scan, web_exploit, database_exploit, share_exploit, other_exploit,
              vulnerability_scan]
    fn: 0.3
    fp: 0.002
  web_firewall:
    covers: application
    detects: [web_exploit, vulnerability_scan]
    fn: 0.1
    fp: 0.005
  flow_monitor:
    covers: all_local
    detects: [network_sweep, staging, exfiltration, cloud_upload, backup, offsite_sync]
    fn: 0.4
    fp: 0.002
  endpoint_agent:
    covers: [workstation, dmz, servers, vault]
    detects: [web_exploit, database_exploit, share_exploit, other_exploit, stolen_login, admin_login]
    fn: 0.3
    fp: 0.002
  login_audit:
    covers: [workstation, dmz, servers, management, vault]
    detects: [stolen_login, admin_login]
    fn: 0.2
    fp: 0.002
  database_audit:
    covers: database
    detects: [database_exploit, data_search, report_query]
    fn: 0.2
    fp: 0.003
  data_loss_prevention:
    covers: [workstation, dmz, servers, database]
    detects: [staging, exfiltration, cloud_upload, backup]
    fn: 0.2
    fp: 0.002

catalogue:  # beside those of parts/catalogue
  endpoint_agent: {places: management}
  internal_ids: {places: [dmz, management]}
  data_loss_prevention: {places: backup_server}
