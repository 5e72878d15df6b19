"""The commands on cost and the context window: /cost, /context and /compact."""

from ...protocol.conversation import images_in
from ...protocol.interaction import Info, Table
from ...protocol.text import counted, dollars
from ..agent.state import Agent
from ..agent.system_prompt import current_prefix, prefix_to_be
from ..context.images import know_vision
from ..cost.ledger import Ledger, tokens_in, usage_of
from ..cost.prices import Price
from ..errors import UsageError, UserError
from ..journal.entries import ModelChosen
from ..journal.history import Charge


async def cost(agent: Agent, _: str) -> None:
    """Show the tokens that this session has used, and their price."""
    frontend = agent.frontend
    ledger = agent.conversation.ledger
    charges = list(ledger.charges)  # A turn may be adding to them.
    await agent.conversation.know_price()
    models = list(dict.fromkeys(charge.model for charge in charges)) or [
        ModelChosen.of(agent.conversation.model.endpoint)
    ]
    for model in models:
        own = [charge for charge in charges if charge.model == model]
        await frontend.emit(Table(model.model, _bill(own, await ledger.price(model.without_key()), ledger)))
    if len(models) > 1 and (total := ledger.cost(charges)) is not None:
        await frontend.emit(Info(f"In all: {dollars(total)}."))
    if (cap := agent.settings.max_budget_usd) is not None:
        await frontend.emit(Info(f"Budget: {dollars(ledger.spent())} of {dollars(cap)}."))
    if tokens := agent.settings.token_budget:
        await frontend.emit(Info(f"Budget: {tokens_in(ledger.since_opening):,} of {tokens:,} tokens."))


async def context(agent: Agent, _: str) -> None:
    """Show what fills the context window."""
    from ..context.usage import breakdown

    conversation = agent.conversation
    await conversation.know_window()
    if any(map(images_in, agent.journal.history.messages)):
        await know_vision(conversation)
    window = conversation.window
    parts = breakdown(conversation, agent.journal.history.prefix or await prefix_to_be(agent))
    parts["free until compaction"] = max(window.limit - (used := sum(parts.values())), 0)
    parts["kept for the reply"] = window.tokens - window.limit
    rows = ((kind, f"{tokens:>9,}", f"{tokens / window.tokens:>4.0%}") for kind, tokens in parts.items())
    await agent.frontend.emit(Table(f"About {used:,} of {window.described()}", tuple(rows)))


async def compact(agent: Agent, focus: str) -> None:
    """Summarise the conversation to free up the context window."""
    from ..context import compaction
    from ..context.usage import tokens_of

    conversation = agent.conversation
    if not agent.journal.history.last_reply:
        raise UsageError("There is nothing to compact yet.")
    if reason := conversation.ledger.spent_budget():
        raise UsageError(reason)
    if (
        decision := await agent.hooks.fire(
            "PreCompact", "manual", trigger="manual", custom_instructions=focus
        )
    ).denies:
        raise UserError(decision.sentence("Compacting was blocked"))
    await current_prefix(agent)
    await conversation.know_window()
    before = tokens_of(conversation)
    await compaction.compact(conversation, agent.executor.background, agent.hooks, focus=focus)
    conversation.window.set_used(after := tokens_of(conversation))
    change = f"from about {before:,} tokens to {after:,}"
    is_smaller = after < before
    await agent.frontend.emit(
        Info(f"Compacted {change}." if is_smaller else "Summarised, though it was short already.")
    )


def _bill(charges: list[Charge], price: Price | None, ledger: Ledger) -> tuple[tuple[str, str], ...]:
    usage = usage_of(charges)
    if (cost := ledger.cost(charges)) is None or not (price or charges):
        amount = 'not known; "prices" in settings.json can give it'
    else:
        is_reported = any(map(ledger.is_reported, charges))
        source = _SOURCES[price.source] if price and not is_reported else "as the server reports"
        amount = f"{dollars(cost)} ({source})"
    return (
        ("requests", f"{len(charges):,}"),
        ("input", counted(usage.input, "token")),
        ("  cache reads", f"{usage.cache_read:,}"),
        ("  cache writes", f"{usage.cache_write:,}"),
        ("output", counted(usage.output, "token")),
        ("cost", amount),
    )


_SOURCES = {"local": "local", "settings": "by your prices", "table": "estimated from the built-in table"}
