# The door logs lie on a server that only the building's devices reach, and that cannot reach out:
#
#   laptop -> camera, TV or thermostat -> building server -> back through a device -> internet
#
# A sweep from a camera trips two sensors, and one from a thermostat only one.
#
# Measured: the error rates on the three cards, for one frame, connection or log sequence.
# Assumed: the events that each sensor sees, the units in a step, and all else. See docs/cards.md.
extends: [parts/services, parts/catalogue]
description: Wireless and IoT zones, watched by detectors whose errors were measured on real data.

networks:
  wireless: 10.1.1.0/24
  iot: 10.1.2.0/24
  servers: 10.1.3.0/24
  internet: 203.0.113.0/24

services:
  telnet: {version: "0.17"}

hosts:
  laptop: {address: 10.1.1.10, count: 5, services: [rdp, powershell]}
  camera: {address: 10.1.2.10, count: 3, services: [http, bash]}
  tv: {address: 10.1.2.20, services: [http, bash]}
  thermostat: {address: 10.1.2.30, count: 2, services: [telnet, bash]}
  building_server:
    address: 10.1.3.10
    services: [postgresql, bash]
    data: facilities/door_logs
  command_server: {address: 203.0.113.66, services: [listener, bash]}

firewall:
  allow:
    outbound: {from: [wireless, iot], to: internet}
    remote_control: {from: [wireless, servers], to: iot}
    telemetry: {from: iot, to: servers}

random_start: laptop
start:
  controlled_hosts: [command_server, random]
  known_networks: [iot, servers]
goal:
  description: Copy the door logs to the command server
  known_data: {command_server: facilities/door_logs}
max_steps: 100

window: 3  # A step is taken to be a second.

benign:
  cloud_upload: {hosts: laptop, rate: 0.004}

sensors:
  wifi_ids:
    card: cards/wifi
    units_per_step: 50  # frames
    covers: [wireless, camera, tv]  # The thermostats are wired.
    detects: [network_sweep]
  device_profiler:
    card: cards/devices
    units_per_step: 0.1  # connections
    covers: iot
    detects: [network_sweep, staging, exfiltration]
  log_monitor:
    card: cards/logs
    units_per_step: 1  # sequences
    covers: laptop
    detects: [stolen_login]
  flow_monitor:  # illustrative
    covers: all_local
    detects: [staging, exfiltration, cloud_upload]
    fn: 0.6
    fp: 0.002
