extends: two_networks
description: As two_networks, with ports in the names of services.

services:
  ssh: {name: "22/tcp, ssh"}
  http: {name: "80/tcp, http"}
  smb: {name: "445/tcp, microsoft-ds"}
  rdp: {name: "3389/tcp, ms-wbt-server"}
  postgresql: {name: "5432/tcp, postgresql"}
