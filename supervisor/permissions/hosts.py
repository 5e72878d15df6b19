"""The gate's verdict on a host: one that a web tool names, or one that a running command connects to."""

import ipaddress
from collections.abc import Callable, Collection

from ..settings.hosts import is_this_machine, with_port, without_port
from .restrictions import restricting, sentence
from .rules import ANY_NETWORK_TOOL, Rule
from .types import GateFinding, Level, Policy

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_PRIVATE = (
    "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
    "192.168.0.0/16", "::/127", "fc00::/7", "fe80::/10",
)  # fmt: skip


def judge_host(
    host: str, tool: str, policy: Policy, query: str | None = None, is_own_port: bool = False
) -> GateFinding:
    def applies(rule: Rule) -> bool:
        if query is not None and rule.is_for(tool):
            return rule.matches_command(query)
        return rule.is_for(tool, ANY_NETWORK_TOOL) and rule.matches_host(host)

    if finding := _by_rule([host], policy, applies):
        return finding
    if policy.mode == "auto" or is_own_port:
        return GateFinding(host, Level.ALLOW, f"The mode is {policy.mode}.")
    return _question(host, f"It sends a request to {host}.")


def judge_connection(
    name: str, port: int, policy: Policy, *, asks: bool, denied_as: Collection[str] = ()
) -> GateFinding:
    """Without `asks`, what allowed the command allows this too. `denied_as` are other names of an address."""
    names = (name, *_THIS_MACHINE) if is_this_machine(name) else (name,)
    hosts = [with_port(one, port) for one in names]

    def applies(rule: Rule) -> bool:
        others = [with_port(one, port) for one in denied_as if rule.action == "deny"]
        return rule.is_for(ANY_NETWORK_TOOL) and any(map(rule.matches_host, [*hosts, *others]))

    if finding := _by_rule(hosts, policy, applies):
        return finding
    if not asks:
        return GateFinding(hosts[0], Level.ALLOW, "The command was allowed.")
    where = "a port on this machine" if is_this_machine(name) else "a host that nothing allows"
    return _question(hosts[0], f"The command connects to {where}.")


def denied_names(policy: Policy) -> set[str]:
    """Those that can be looked up."""
    rules = (rule for rule in policy.with_action("deny") if rule.is_for(ANY_NETWORK_TOOL))
    names = {without_port(rule.pattern.rpartition("://")[2].rstrip("/")) for rule in rules if rule.pattern}
    return {name for name in names if not {"*", "?"} & set(name)}


def is_private(address: str) -> bool:
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(one) for one in _PRIVATE)


def _by_rule(hosts: list[str], policy: Policy, applies: Callable[[Rule], bool]) -> GateFinding | None:
    if restriction := restricting(hosts[0], policy, applies):
        return restriction
    if rule := next(filter(applies, policy.with_action("allow")), None):
        return GateFinding(hosts[0], Level.ALLOW, sentence(f"allowed by {rule}"))
    if policy.grants & {"fetch *", *(f"fetch {host}" for host in hosts)}:
        return GateFinding(hosts[0], Level.ALLOW, "You have allowed this host.")
    return None


def _question(host: str, reason: str) -> GateFinding:
    return GateFinding(host, Level.ASK, reason, f"fetch {host}", f"add {host} to network.allow")
