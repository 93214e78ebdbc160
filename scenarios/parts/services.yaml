# Common services. An attacker sorts them into categories by name; see docs/attacker.md.
services:
  ssh: {version: 8.1.0}
  rdp: {name: ms-wbt-server, version: 10.0.19041}
  smb: {name: microsoft-ds, version: 10.0.19041}
  nfs: {version: "4.2"}
  http: {version: 1.4.54}
  postgresql: {version: 14.3.0}
  active_directory: {name: active-directory, version: 10.0.19041}
  listener: {version: 1.0.0}
  bash: {version: 5.0.0, local: true}
  powershell: {version: 10.0.19041, local: true}
  windows_login: {name: windows login, version: 10.0.19041, local: true}
