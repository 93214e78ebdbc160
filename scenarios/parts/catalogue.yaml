# Sensors that `nsg harden` may add, each on any one private network. The rates are illustrative.
extends: parts/events

catalogue:
  identity_analytics: {detects: stolen_login, fn: 0.4, fp: 0.003}
  exploit_signatures:
    detects: [web_exploit, database_exploit, share_exploit, other_exploit]
    fn: 0.4
    fp: 0.003
  decoy_services: {detects: [network_sweep, port_scan], fn: 0.5, fp: 0.002}
  file_access_audit: {detects: [data_search, staging], fn: 0.4, fp: 0.003}
  egress_proxy: {detects: exfiltration, fn: 0.3, fp: 0.003}
