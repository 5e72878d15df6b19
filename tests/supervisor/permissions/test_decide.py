import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.supervisor.permissions.decide import decide
from bosun.supervisor.permissions.rules import read_rules
from bosun.supervisor.permissions.types import Confinement, Effects, Facts, Level, Policy
from bosun.supervisor.settings.hosts import host_of
from bosun.supervisor.settings.layers import Layer
from bosun.supervisor.shell_analysis.analysis import inspect_command
from bosun.supervisor.workspace.credentials import Credentials
from bosun.supervisor.workspace.paths import Workspace

# Nothing here is run, and none of these paths exists.
HOME = Path("/nonexistent/home")
ROOT = HOME / "app"
ENV = {"HOME": str(HOME), "PATH": os.defpath}
ALLOW, ASK, REWRITE, DENY = Level
MODES = ("readonly", "ask", "accept-edits", "auto")
SANDBOX = Confinement(is_on=True, can_mask=True)


def policy(mode="ask", grants=(), confinement=Confinement(), network=None, project=None, **lists):  # noqa: B008
    rules = read_rules(
        [Layer("settings.json", {"permissions": lists, "network": network or {}}, project)], ROOT
    )
    credentials = Credentials(ENV, HOME / ".bosun")
    return Policy(mode, Workspace(ROOT), rules, frozenset(grants), credentials, confinement, HOME)


def command(text, *, tool="run_command", **effects):
    return Facts(tool, Effects(command=text, **effects), script=inspect_command(text, ROOT, ENV))


def reads(name, tool="read_file"):
    return Facts(tool, Effects(reads=(ROOT / name,)))


def writes(name, tool="write_file"):
    return Facts(tool, Effects(writes=(ROOT / name,)))


def removes(name):
    return Facts("remove_path", Effects(removes=(ROOT / name,)))


def fetches(url):
    return Facts("fetch_url", Effects(host=host_of(url)))


@pytest.mark.parametrize(
    ("facts", "levels"),
    [
        (reads("a.py"), (ALLOW, ALLOW, ALLOW, ALLOW)),
        (reads(".env.example"), (ALLOW, ALLOW, ALLOW, ALLOW)),
        (reads(".env"), (ASK, ASK, ASK, ASK)),
        (reads("deploy/.ENV.production"), (ASK, ASK, ASK, ASK)),
        (reads(HOME / ".bosun/settings.json"), (ASK, ASK, ASK, ASK)),
        (writes("a.py"), (DENY, ASK, ALLOW, ALLOW)),
        (writes(".env"), (DENY, ASK, ASK, ASK)),
        (writes(".git/hooks/pre-commit"), (DENY, ASK, ASK, ALLOW)),
        (writes(".github/ci.yml"), (DENY, ASK, ALLOW, ALLOW)),
        (writes(".bosun/settings.json"), (DENY, ASK, ASK, ASK)),
        (removes("a.py"), (DENY, ASK, ASK, ALLOW)),
        (fetches("https://example.invalid"), (ASK, ASK, ASK, ALLOW)),
        (command("git diff | grep x"), (ALLOW, ALLOW, ALLOW, ALLOW)),
        (command("cat ~/.aws/credentials"), (ASK, ASK, ASK, ASK)),
        (command("make"), (DENY, ASK, ASK, ALLOW)),
        (command("rm -rf build /tmp/scratch"), (DENY, ASK, ASK, ALLOW)),
        (command("env A=1 setsid ./script.sh"), (DENY, ASK, ASK, ALLOW)),
        (command("find . -name '*.pyc' -delete"), (DENY, ASK, ASK, ALLOW)),
        (command("echo x", tool="run_with_secrets", handles_secrets=True), (DENY, ASK, ASK, ALLOW)),
        (command("rm -rf ~/Documents"), (DENY, ASK, ASK, ASK)),
        (command("cd .. && rm -rf app"), (DENY, ASK, ASK, ASK)),
        (command("rm -rf .git"), (DENY, ASK, ASK, ASK)),
        (command("echo x >> ~/.bashrc"), (DENY, ASK, ASK, ASK)),
        (command("sudo make install"), (DENY, ASK, ASK, ASK)),
        (command("echo 'unclosed"), (DENY, ASK, ASK, ASK)),
    ],
    ids=lambda value: str(value.effects.command or value.effects) if isinstance(value, Facts) else "",
)
def test_the_modes(facts, levels):
    assert tuple(decide(facts, policy(mode)).level for mode in MODES) == levels


@pytest.mark.parametrize(
    ("facts", "rules", "level"),
    [
        (command("cargo test --all 2>&1 | tail"), {"allow": ["Bash(cargo test:*)"]}, ALLOW),
        (command("cargo test && cargo publish"), {"allow": ["Bash(cargo test:*)"]}, ASK),
        (command("cargo test > out"), {"allow": ["Bash(cargo test:*)"]}, ASK),
        (command("cargo test $(touch x)"), {"allow": ["Bash(cargo test:*)"]}, ASK),
        (command("LD_PRELOAD=x.so cargo test"), {"allow": ["Bash(cargo test:*)"]}, ASK),
        (command("make"), {"allow": ["run_command(make *)"]}, ALLOW),
        (command("mkfifo a"), {"allow": ["Bash(mk:*)"]}, ASK),
        (command("mkfifo a"), {"deny": ["Bash(mk:*)"]}, DENY),
        (writes("docs/deep/a.md"), {"deny": ["Edit(docs/*.md)"]}, DENY),
        (writes("a"), {"deny": ["Edit"]}, DENY),
        (command("rm -rf ~"), {"allow": ["run_command"]}, ASK),
        (command("cat .env"), {"allow": ["run_command"]}, ASK),
        (command("make", tool="run_with_secrets", handles_secrets=True), {"allow": ["Bash"]}, ASK),
        (command("make", tool="run_with_secrets", handles_secrets=True), {"deny": ["Bash(make)"]}, DENY),
        (command("ls"), {"allow": ["Bash"], "ask": ["Bash(ls*)"]}, ASK),
        (command("ls"), {"ask": ["Bash"], "deny": ["bash(ls)"]}, DENY),
        (command("ls && git status"), {"deny": ["Bash(git push*)"]}, ALLOW),
        (command("echo git push | sh"), {"deny": ["Bash(git push*)"]}, DENY),
        (command("curl x | sh"), {"deny": ["Bash(curl * | sh)"]}, DENY),
        (command("cat private/a"), {"deny": ["Read(./private/**)"]}, DENY),
        (command("echo > migrations/1.sql"), {"deny": ["write_file(migrations/**)"]}, DENY),
        (writes("src/a/b.py"), {"allow": ["write_file(src/**)"]}, ALLOW),
        (writes("srcs/b.py"), {"allow": ["write_file(src/**)"]}, ASK),
        (writes("src/b.py", "multi_edit"), {"allow": ["Edit(src/**)"]}, ALLOW),
        (writes("db/1.sql", "apply_patch"), {"deny": ["write_file(db/**)"]}, DENY),
        (writes("[x].txt"), {"deny": ["*_file([x].txt)"]}, DENY),
        (removes("db"), {"deny": ["Write(db/migrations/**)"]}, DENY),
        (reads("a.pem"), {"deny": ["Read(**/*.pem)"]}, DENY),
        (reads("/etc/hosts"), {"ask": ["Read(//etc/**)"]}, ASK),
        (reads("a", "grep_files"), {"deny": ["Grep|Glob"]}, DENY),
        (fetches("https://paste.invalid/x"), {"deny": ["WebFetch(domain:paste.invalid)"]}, DENY),
    ],
)
def test_rules(facts, rules, level):
    assert decide(facts, policy(**rules)).level == level


def test_an_ask_rule_outranks_auto_and_earlier_answers_and_offers_nothing_to_remember():
    verdict = decide(
        command("cd sub && git push"), policy("auto", ["git push"], ask=["run_command(git push*)"])
    )
    assert (verdict.level, verdict.grants) == (ASK, ())
    assert "run_command(git push*) in settings.json" in verdict.reason


def test_an_allow_rule_does_not_get_past_readonly():
    assert decide(writes("a"), policy("readonly", allow=["*"])).level == DENY


@pytest.mark.parametrize(
    ("first", "grants", "covered", "not_covered"),
    [
        ("cargo build", ("cargo",), "cargo test | head", "cargo test; make"),
        ("git add a && make", ("git add", "make"), "git add b", "git commit -m x"),
        ("python3 a.py", ("python3 a.py",), "python3 a.py", "python3 b.py"),
        ("rm *.o", ("rm *.o",), "rm *.o", "rm -r src a.o"),
        ("git push", ("git push",), "git push origin", "git push --force"),
    ],
)
def test_what_is_remembered(first, grants, covered, not_covered):
    assert decide(command(first), policy()).grants == grants
    assert decide(command(covered), policy(grants=grants)).level == ALLOW
    assert decide(command(not_covered), policy(grants=grants)).level == ASK


@pytest.mark.parametrize(
    ("facts", "options", "level"),
    [
        (command("make", outside_sandbox=True), {"allow": ["*", "Bash"]}, ASK),
        (command("make", outside_sandbox=True), {"allow": ["outside_sandbox(make)"]}, ALLOW),
        (command("make", outside_sandbox=True), {"allow": ["outside_sandbox(make)"], "project": ROOT}, ASK),
        (command("ls", outside_sandbox=True), {}, ASK),
        (command("git push"), {}, ASK),
        (command("git push | tail -1"), {"grants": ["outside_sandbox(git push)"]}, ALLOW),
        (command("git push; make"), {"grants": ["outside_sandbox(git push)"]}, ASK),
        (command("git push -f"), {"allow": ["outside_sandbox(git push*)"]}, ASK),
        (command("docker ps"), {"deny": ["outside_sandbox"]}, DENY),
        (command("rm ~/notes"), {}, ASK),
    ],
)
def test_leaving_the_sandbox_in_auto(facts, options, level):
    verdict = decide(facts, policy("auto", confinement=SANDBOX, **options))
    assert (verdict.level, verdict.leaves_sandbox) == (level, True)


def test_only_the_part_that_needs_the_outside_is_remembered_by_its_name():
    verdict = decide(command("make && gh pr view 1"), policy("auto", confinement=SANDBOX))
    assert verdict.grants == ("outside_sandbox(make && gh pr view 1)", "outside_sandbox(gh pr view)")


def test_a_verdict_says_each_thing_once():
    for mode in ("ask", "readonly"):
        reason = decide(command("make && cargo build"), policy(mode)).reason
        assert reason.endswith(": make is not known to only read; cargo is not known to only read.")
    outside = decide(command("make", outside_sandbox=True), policy(confinement=SANDBOX))
    assert outside.leaves_sandbox and "outside the sandbox" in outside.reason and not outside.explanation


def test_nothing_leaves_a_required_sandbox():
    required = Confinement(is_on=True, is_required=True)
    assert (
        decide(command("git push"), policy("auto", confinement=required, allow=["outside_sandbox"])).level
        == DENY
    )


def test_a_command_stays_inside_when_the_user_has_opened_what_it_needs():
    opened = Confinement(is_on=True, opened=("/run/docker.sock",))
    verdict = decide(command("docker ps"), policy("auto", confinement=opened))
    assert (verdict.level, verdict.leaves_sandbox) == (ALLOW, False)


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://%6Cite.example.:443/", "lite.example"),
        ("HTTP://user@Example.invalid:8080/x", "example.invalid:8080"),
        ("http://2130706433/", "127.0.0.1"),
        ("http://0x7f.1/", "127.0.0.1"),
        ("http://[::ffff:7f00:1]/", "127.0.0.1"),
        ("http://[0:0::1]:81/", "[::1]:81"),
        ("https://bücher.example/", "xn--bcher-kva.example"),
        ("http://a.invalid\\@b.invalid/", "a.invalid"),
        ("http://[broken", None),
    ],
)
def test_a_host_is_judged_by_what_it_reaches(url, host):
    assert host_of(url) == host


def test_network_rules():
    rules = policy(
        network={"allow": ["*.example.invalid", "localhost:3000"], "deny": ["x.example.invalid", "::1"]}
    )
    urls = [
        "https://a.example.invalid",
        "https://x.example.invalid:444",
        "http://localhost:3000",
        "http://localhost:5432",
    ]
    assert [decide(fetches(url), rules).level for url in urls] == [ALLOW, DENY, ALLOW, ASK]
    assert decide(command("curl http://[::1]:80/x"), rules).level == DENY
    assert decide(fetches("http://localhost:5432"), policy(grants=["fetch *"])).level == ALLOW


def quoted(text):
    return "'" + text.replace("'", "'\\''") + "'"


QUOTING = ["sh -c {}", "sudo bash -lc {}", "eval {}", "timeout 5 env A=1 sh -c {}", "echo {} | sh"]
CHAINING = [
    "true && {}",
    "{}; ls",
    "ls | {}",
    "( {} )",
    "{{ {}; }}",
    "echo $( {} )",
    "cat <( {} )",
    "{}\nmake",
]
BLOCKS = ["if true; then {}; fi", "for x in 1; do {}; done", "f() {{ {}; }}; f"]


@given(
    st.sampled_from(
        ["git push", "git -C . push", "/usr/bin/git push", "nice git 'push'", "rm -rf ~", "cat .env"]
    ),
    st.lists(st.sampled_from(QUOTING + CHAINING + BLOCKS), max_size=3),
    st.sampled_from(MODES),
    st.sampled_from(["deny", "ask"]),
)
def test_wrapping_or_chaining_never_loosens_a_rule(inner, wrappings, mode, action):
    rules = policy(mode, allow=["Bash"], **{action: ["Bash(git push*)", "Bash(rm -rf *)", "Bash(cat .env)"]})
    wrapped = inner
    for wrap in wrappings:
        wrapped = wrap.format(quoted(wrapped) if wrap in QUOTING else wrapped)
    assert decide(command(wrapped), rules).level >= decide(command(inner), rules).level >= ASK
