# What an attacker's actions look like to sensors. `prior` is the defender's belief that the
# event happens on a given host within one window.
events:
  network_sweep: {action: ScanNetwork, at: source, prior: 0.001}
  port_scan: {action: FindServices, at: target, prior: 0.001}
  web_exploit: {action: ExploitService, service: web, at: target, prior: 0.001}
  database_exploit: {action: ExploitService, service: db, at: target, prior: 0.001}
  share_exploit: {action: ExploitService, service: files, at: target, prior: 0.001}
  stolen_login: {action: ExploitService, service: terminal, at: target, prior: 0.001}
  other_exploit: {action: ExploitService, service: unknown, at: target, prior: 0.001}
  data_search: {action: FindData, at: target, prior: 0.001}
  staging: {action: ExfiltrateData, leaves_site: false, at: source, prior: 0.001}
  exfiltration: {action: ExfiltrateData, leaves_site: true, at: source, prior: 0.001}
