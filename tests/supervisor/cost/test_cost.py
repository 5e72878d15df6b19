import json
import threading

import pytest
from msgspec.structs import replace

from bosun.protocol.conversation import Usage
from bosun.protocol.events import Error, TextDelta, TurnEnded
from bosun.protocol.interaction import Info, Table
from bosun.protocol.requests import Interrupt, Prompt
from bosun.supervisor.cost.ledger import Ledger
from bosun.supervisor.cost.prices import FREE, Price
from bosun.supervisor.cost.table import look_up
from bosun.supervisor.errors import UsageError
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.providers.anthropic import AnthropicDecoder
from bosun.supervisor.providers.base import Endpoint
from bosun.supervisor.providers.endpoints import is_local
from bosun.supervisor.settings.presets import PRESETS
from bosun.supervisor.settings.schema import Rates, Settings
from bosun.ui.cli.errors import CommandLineError
from bosun.ui.cli.options import take_options
from support.model import Tokens, Turn, calls, says
from support.site import Page

STEPS = [calls("todo_write", todos=[{"content": f"step {n}", "status": "completed"}]) for n in range(9)]


def test_cached_tokens_have_their_own_rates_or_else_that_of_input():
    usage = Usage(input=1_000_000, output=100_000, cache_read=600_000, cache_write=100_000)
    assert Price("settings", ((0, Rates(3, 15, 0.3, 3.75)),)).of(usage) == pytest.approx(2.955)
    assert Price("settings", ((0, Rates(3, 15)),)).of(usage) == pytest.approx(4.5)


def test_a_long_prompt_is_billed_whole_at_the_higher_rate():
    price = Price("table", ((0, Rates(1, 1)), (200_000, Rates(2, 2))))
    assert [price.of(Usage(input=size)) for size in (200_000, 300_000)] == pytest.approx([0.2, 0.6])


def test_the_table_prices_only_the_model_that_it_lists_and_only_at_its_vendor():
    vendor = "https://api.anthropic.com", "anthropic"
    assert look_up("claude-sonnet-4-5-20250929", *vendor).price.tiers[0][1] == Rates(3, 15, 0.3, 3.75)
    assert look_up("claude-sonnet-4-5-of-tomorrow", *vendor).price is None
    assert look_up("claude-sonnet-4-5", "https://gateway.invalid/v1", None).price is None


@pytest.mark.parametrize(
    "provider", ["anthropic", "openai", "openrouter", "gemini", "deepseek", "bedrock", "vertex", "azure"]
)
def test_each_default_model_has_a_price_and_a_window(provider):
    preset = PRESETS[provider]
    listing = look_up(preset.default_model, preset.base_url, preset.price_list or provider)
    assert listing.price and listing.window >= 1_000_000


def test_a_gateways_name_for_a_model_gives_its_window():
    assert (
        look_up("bedrock/us.anthropic.claude-sonnet-5-5", "https://gateway.invalid", None).window == 1_000_000
    )


def test_a_cache_write_for_an_hour_costs_twice_the_input():
    usage = {"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    decoder = AnthropicDecoder()
    decoder.feed(json.dumps({"type": "message_start", "message": {"usage": usage}}))
    assert Price("table", ((0, Rates(2, 10, 0.1, 2.5)),)).of(decoder.usage) == pytest.approx(0.009)


def test_openrouters_own_figure_is_the_cost_and_keeps_the_budget(project, model, front_end):
    project.configure(provider="openrouter", model="unheard/of", max_budget_usd=2)
    chunk = {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "length"}], "usage": {"cost": 1.25}}
    model.otherwise = Turn(body=f"data: {json.dumps(chunk)}\n\n".encode())
    ended = (ui := front_end(attendance="nobody")).ask()
    assert (ended.outcome, ended.cost_usd) == ("budget_stop", 2.5)
    ui.command("/cost")
    assert dict(ui.seen(Table)[-1].rows)["cost"] == "$2.50 (as the server reports)"


def test_a_conversation_is_compacted_before_it_reaches_a_higher_price(project, model):
    project.configure(provider="anthropic", model="claude-haiku-5-5", context_tokens=None, max_budget_usd=99)
    model.limit = 1_000_000
    for n in range(12):
        project.write(f"{n}.txt", f"{n} {'word ' * 20}\n" * 400)
    run = project.task(*(calls("read_file", path=f"{n}.txt") for n in range(12)))
    assert run.code == 0 and 80_000 < max(seen.tokens for seen in model.requests) <= 100_000
    assert "costs more above 100,000" in run.out


def test_cost_counts_cache_reads_and_writes_for_each_model(project, model, front_end):
    project.configure(provider="anthropic", base_url=model.root, model="claude-sonnet-4-5")
    model.usage, model.models = Tokens(100_000, 1000, 60_000, 10_000), ["unheard-of"]
    ui = front_end()
    assert ui.ask().cost_usd == pytest.approx(0.1605)
    ui.command("/model unheard-of")
    assert ui.ask().cost_usd is None
    ui.command("/cost")
    listed, unlisted = (dict(table.rows) for table in ui.seen(Table))
    assert (listed["  cache reads"], listed["  cache writes"], listed["requests"]) == (
        "60,000",
        "10,000",
        "1",
    )
    assert listed["cost"].startswith("$0.16 ") and "$" not in unlisted["cost"]
    assert not any("In all" in info.text for info in ui.seen(Info))


def test_a_local_model_is_free_unless_it_is_given_a_price(project):
    project.configure(provider="llamacpp")
    project.task()
    assert "$0.00 (local)" in project.bosun("continue", "/cost").out
    project.configure(prices={"test-model": {"input": 1000, "output": 0}})
    assert "$0.50 (by your prices)" in project.bosun("continue", "/cost").out


@pytest.mark.parametrize(
    ("flags", "requests"), [(["--token-budget", "1040"], 2), (["--max-budget-usd", "1"], 3)]
)
def test_a_budget_stops_before_the_next_request_and_continue_starts_afresh(project, model, flags, requests):
    project.configure(prices={"test-model": {"input": 1000, "output": 0}})
    done = project.task(*STEPS, flags=flags)
    assert (done.code, done.result["outcome"], len(model.requests)) == (5, "budget_stop", requests)
    assert flags[0] in done.events("notice")[0]["message"] and done.result["cost_usd"] == requests / 2
    assert project.task(flags=flags, command="continue").code == 0


def test_tokens_that_a_server_does_not_count_still_cost_and_reach_the_budget(project, model):
    project.configure(prices={"test-model": {"input": 1000, "output": 0}})
    model.usage = Tokens(0, 0)
    run = project.task(*STEPS, flags=["--token-budget", "3000"])
    assert run.code == 5 and run.result["cost_usd"] > 1


def test_a_summary_counts(model, front_end):
    ui = front_end(token_budget=1000)
    ui.ask()
    model.script(says("Short."))
    ui.command("/compact")
    assert ui.ask().outcome == "budget_stop" and len(model.requests) == 2


def test_a_cap_with_no_price_sends_nothing(project, model):
    done = project.bosun("run", "--max-budget-usd", "1", "go")
    assert done.code == 2 and '"prices": {"test-model"' in done.err and not model.requests


@pytest.mark.parametrize("amount", ["-1", "nan", "inf", "$5", "1e3"])
def test_a_cap_must_be_an_amount(amount):
    with pytest.raises(CommandLineError, match="an amount in dollars"):
        take_options([f"--max-budget-usd={amount}"])


async def test_a_model_on_localhost_is_free_only_if_its_server_runs_it(site):
    ledger = Ledger((), Settings(max_budget_usd=1), ProcessTable())
    endpoints = [Endpoint("custom", name, f"http://{site.host}/v1", "") for name in ("qwen3", "prod", "new")]
    site.pages["/v1/models"] = Page("Loading model", status=503)
    assert await ledger.price(endpoints[0]) is None
    listed = [{"id": "qwen3", "owned_by": "vllm"}, {"id": "prod", "owned_by": "openai"}]
    site.pages["/v1/models"] = Page(json.dumps({"data": listed}))
    assert [await ledger.price(one) for one in endpoints] == [FREE, None, None]
    with pytest.raises(UsageError, match="price of prod is not known"):
        await ledger.require_price(endpoints[1])


@pytest.mark.parametrize(
    "change",
    [
        {"model": "gpt-4o"},
        {"model": "qwen3:cloud"},
        {"headers": (("x-team", "a"),)},
        {"key_command": object()},
    ],
)
def test_a_gateway_on_localhost_is_not_local(change):
    plain = Endpoint("custom", "qwen3", "http://localhost:8000/v1", "")
    assert is_local(plain) and not is_local(replace(plain, **change))


def test_a_summary_that_spends_the_budget_is_the_last_request(project, model):
    project.configure(context_tokens=4096)
    model.limit, steps = 4096, iter(says("Hm. " * 600) + step for step in STEPS)
    model.otherwise = lambda seen: next(steps) if seen.tools else says("Short.", usage=Tokens(10**6))
    assert project.task(flags=["--token-budget", "100000"]).code == 5 and not model.requests[-1].tools


def test_a_request_that_was_cut_counts_and_a_budget_stops_its_retries(project, model):
    model.otherwise = says("word " * 700, breaks_off=True)
    run = project.task(flags=["--token-budget", "1000"])
    assert (run.code, len(model.requests), run.result["tokens_out"]) == (5, 1, 1000)
    assert run.result["tokens_in"] == pytest.approx(model.requests[0].tokens, rel=0.3)


def test_an_interrupted_request_counts_once(model, front_end):
    model.script(says("Half", hold=(held := threading.Event())))
    ui = front_end()
    ui.send(Prompt("do the task"))
    ui.next(TextDelta)
    ui.send(Interrupt())
    assert ui.next(TurnEnded).usage.input == pytest.approx(model.requests[0].tokens, rel=0.3)
    held.set()
    ui.command("/cost")
    assert dict(ui.seen(Table)[-1].rows)["requests"] == "1"


@pytest.mark.parametrize("command", ["/ask why?", "/compact"])
def test_a_side_request_that_is_cut_fails_and_counts(model, front_end, command):
    model.script(says("Kept."), says("Half", stop="aborted"), says("Half", stop="length"))
    (ui := front_end()).ask()
    assert ui.command(command) == "failed" and "cut off" in ui.seen(Error)[0].message
    ui.command("/cost")
    assert dict(ui.seen(Table)[-1].rows)["requests"] == "3"
    ui.ask()
    assert "Kept." in model.requests[-1].text and "Half" not in model.requests[-1].text
