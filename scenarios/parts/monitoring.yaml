# Even monitoring of every private host, which fits any network. The rates are illustrative.
# One report is taken for a false positive; it takes two that agree to raise an alarm.
extends: parts/catalogue

window: 3

benign:
  admin_login: {hosts: all_local, rate: 0.002}
  backup: {hosts: all_local, rate: 0.002}

sensors:
  network_ids:
    covers: all_local
    detects: [port_scan, web_exploit, database_exploit, share_exploit, other_exploit, exfiltration]
    fn: 0.5
    fp: 0.002
  flow_monitor:
    covers: all_local
    detects: [network_sweep, staging, exfiltration, backup]
    fn: 0.6
    fp: 0.002
  login_audit:
    covers: all_local
    detects: [stolen_login, admin_login]
    fn: 0.3
    fp: 0.002
  endpoint_agent:
    covers: all_local
    detects: [web_exploit, database_exploit, share_exploit, other_exploit, stolen_login,
              data_search, admin_login]
    fn: 0.5
    fp: 0.002
