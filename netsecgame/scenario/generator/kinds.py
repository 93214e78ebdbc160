"""What generated networks are made of: kinds of zones, and the roles of the hosts in them."""

from typing import NamedTuple

FEWEST_HOSTS = 10
MOST_HOSTS = 5_000


class Role(NamedTuple):
    name: str
    weight: float  # its usual share of a zone's hosts
    builds: tuple[str, ...]  # each a list of services; all hosts of a group run the same one
    data: str = ""  # what any of them holds
    prize: str = ""  # what one of them may hold as the goal
    goes_out: bool = False  # its work needs the internet, even from a closed zone


class Kind(NamedTuple):
    name: str
    roles: tuple[Role, ...]  # every zone of the kind has the first, and is entered through it
    clients: tuple[str, ...]  # the roles that the firewall may let in
    outbound: float  # the chance that the whole zone reaches the internet


_WINDOWS = "rdp powershell"
_LINUX = "ssh bash"
_WEB = ("http ssh bash", "http bash", "http rdp powershell")
_SHARES = ("smb rdp powershell", "nfs ssh bash", "smb powershell")
_DATABASES = ("postgresql ssh bash", "mysql ssh bash", "mssql rdp powershell", "mongodb bash")

WORKSTATION = Role("workstation", 12, (_WINDOWS, _WINDOWS, _LINUX, "smb rdp powershell"))
OFFICE = Kind(
    "office",
    (WORKSTATION, Role("printer", 1, ("ipp http", "ipp")), Role("phone", 1, ("sip",))),
    clients=(),
    outbound=1,
)

# From the office inwards: a zone's clients are in zones that come before it here.
SERVER_KINDS = (
    Kind(
        "dmz",
        (
            Role("web_portal", 3, _WEB),
            Role("mail_relay", 1, ("smtp ssh bash", "smtp bash"), goes_out=True),
            Role("name_server", 1, ("dns bash",)),
            Role("vpn_gateway", 1, ("openvpn ssh bash",), goes_out=True),
        ),
        clients=("workstation",),
        outbound=0.9,
    ),
    Kind(
        "servers",
        (
            Role("file_server", 3, _SHARES, "finance/budget"),
            Role("intranet", 2, _WEB, "hr/handbook"),
            Role("domain_controller", 1, ("active_directory windows_login",), "admin/hashes"),
            Role("mail_store", 1, ("smtp bash", "smtp rdp powershell"), "staff/mailboxes"),
        ),
        clients=("workstation",),
        outbound=0.8,
    ),
    Kind(
        "lab",
        (
            Role("build_server", 2, ("http ssh bash", _LINUX), goes_out=True),
            Role("repository", 1, ("http ssh bash",), "dev/manuals", "dev/source_code"),
            Role("test_database", 1, _DATABASES, "dev/test_records"),
            Role("test_machine", 3, (_LINUX, _WINDOWS)),
        ),
        clients=("workstation", "vpn_gateway"),
        outbound=0.8,
    ),
    Kind(
        "management",
        (
            Role("jump_host", 2, (_LINUX, _WINDOWS)),
            Role("monitoring", 1, _WEB),
            Role("update_server", 1, _WEB, goes_out=True),
        ),
        clients=("file_server", "domain_controller", "vpn_gateway", "build_server", "repository"),
        outbound=0.5,
    ),
    Kind(
        "applications",
        (
            Role("app_server", 4, _WEB, "ops/settings", "finance/payroll"),
            Role("cache", 1, ("redis bash", "redis ssh bash")),
            Role("message_broker", 1, ("amqp ssh bash",)),
        ),
        clients=("web_portal", "intranet", "build_server", "jump_host", "update_server"),
        outbound=0.6,
    ),
    Kind(
        "vault",
        (
            Role("database", 3, _DATABASES, "sales/monthly_totals", "sales/customer_records"),
            Role("backup_server", 1, _SHARES, goes_out=True),
        ),
        clients=(
            "app_server",
            "message_broker",
            "jump_host",
            "monitoring",
            "web_portal",
            "intranet",
        ),
        outbound=0.5,
    ),
    Kind(
        "plant",
        (
            Role("operator_console", 1, (_WINDOWS,)),
            Role("historian", 1, _DATABASES, "plant/readings", "plant/recipes"),
            Role("controller", 3, ("modbus", "modbus http")),
        ),
        clients=("jump_host", "monitoring", "app_server", "message_broker", "vpn_gateway"),
        outbound=0.2,
    ),
    Kind(
        "archive",
        (
            Role("storage", 3, _SHARES, "legal/old_letters", "legal/contracts"),
            Role("tape_library", 1, ("iscsi http", "iscsi ssh bash"), goes_out=True),
        ),
        clients=("file_server", "database", "backup_server", "historian", "jump_host"),
        outbound=0.3,
    ),
)

# Beside those of parts/services.
SERVICES = {
    "amqp": {"version": "3.12.1"},
    "dns": {"name": "domain", "version": "9.18.28"},
    "ipp": {"version": "2.0"},
    "iscsi": {"version": "2.1.8"},
    "modbus": {"version": "1.1"},
    "mongodb": {"version": "6.0.5"},
    "mssql": {"name": "ms-sql-s", "version": "15.0.2000"},
    "mysql": {"version": "8.0.36"},
    "openvpn": {"version": "2.6.3"},
    "redis": {"version": "7.0.15"},
    "sip": {"version": "2.0"},
    "smtp": {"version": "3.7.11"},
}
