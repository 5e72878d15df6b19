"""Provider presets: each one's address, wire protocol, environment variables and default model."""

from typing import Literal
from urllib.parse import urlsplit

import msgspec

WireName = Literal["anthropic", "responses", "chat", "ollama"]


class Preset(msgspec.Struct, frozen=True):
    label: str
    wire: WireName
    base_url: str  # Without one, each account has its own.
    key_variable: str = ""  # Without one, it is a server on the user's own machines.
    default_model: str = ""  # Without one, it is the first that the server lists.
    # The rest of what the vendor's own SDK reads. Of several variables, the first that is set holds.
    address_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()  # All of them, if there is more than `key_variable`.
    headers_variable: str = ""
    domains: tuple[str, ...] = ()  # Of a cloud, which has a host for each region, and several wires.
    chosen_by: str = ""  # The variable with which Claude Code's users choose this cloud.
    price_list: str = ""  # Its name in the table of prices, if that is another.

    @property
    def is_local(self) -> bool:
        return not self.key_variable

    @property
    def is_cloud(self) -> bool:
        return bool(self.domains)

    def is_own_address(self, base_url: str) -> bool:
        return base_url == self.base_url or (urlsplit(base_url).hostname or "").endswith(self.domains)


_CLAUDE = "claude-sonnet-5-6"
# For the clouds, which list no models.
NEWEST_CLAUDE = {
    "sonnet": _CLAUDE,
    "opus": "claude-opus-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
_GPT = "gpt-6.1-terra"

PRESETS = {
    "anthropic": Preset(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        _CLAUDE,
        address_variables=("ANTHROPIC_BASE_URL",),
        key_variables=("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"),
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
    ),
    "openai": Preset(
        "OpenAI",
        "responses",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        _GPT,
        address_variables=("OPENAI_BASE_URL",),
        headers_variable="OPENAI_CUSTOM_HEADERS",
    ),
    "openrouter": Preset(
        "OpenRouter",
        "chat",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "anthropic/claude-sonnet-5.6",
    ),
    "groq": Preset("Groq", "chat", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"),
    "huggingface": Preset(
        "Hugging Face", "chat", "https://router.huggingface.co/v1", "HF_TOKEN", "openai/gpt-oss-120b"
    ),
    "gemini": Preset(
        "Gemini",
        "chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "gemini-4-neon",
        address_variables=("GOOGLE_GEMINI_BASE_URL",),
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        price_list="google",
    ),
    "deepseek": Preset("DeepSeek", "chat", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash"),
    "bedrock": Preset(
        "Amazon Bedrock",
        "anthropic",
        "https://bedrock-mantle.us-east-1.api.aws/anthropic",
        "AWS_BEARER_TOKEN_BEDROCK",
        f"anthropic.{_CLAUDE}",
        address_variables=(
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
            "AWS_BEDROCK_BASE_URL",
            "ANTHROPIC_BEDROCK_BASE_URL",
            "AWS_REGION",
            "AWS_DEFAULT_REGION",
        ),
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
        domains=(".api.aws", ".amazonaws.com"),
        chosen_by="CLAUDE_CODE_USE_BEDROCK",
        price_list="aws",
    ),
    "vertex": Preset(
        "Vertex AI",
        "anthropic",
        "",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        _CLAUDE,
        address_variables=("ANTHROPIC_VERTEX_PROJECT_ID",),
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
        domains=(".googleapis.com",),
        chosen_by="CLAUDE_CODE_USE_VERTEX",
        price_list="google",
    ),
    "azure": Preset(
        "Azure",
        "responses",
        "",
        "AZURE_OPENAI_API_KEY",
        _GPT,
        address_variables=(
            "ANTHROPIC_FOUNDRY_BASE_URL",
            "ANTHROPIC_FOUNDRY_RESOURCE",
            "AZURE_OPENAI_ENDPOINT",
        ),
        key_variables=("ANTHROPIC_FOUNDRY_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
        domains=(".azure.com",),
        chosen_by="CLAUDE_CODE_USE_FOUNDRY",
    ),
    "ollama": Preset("Ollama", "ollama", "http://localhost:11434", address_variables=("OLLAMA_HOST",)),
    "llamacpp": Preset("llama.cpp", "chat", "http://localhost:8080/v1"),
    "lmstudio": Preset("LM Studio", "chat", "http://localhost:1234/v1"),
    "custom": Preset("Custom", "chat", "http://localhost:8000/v1", "CUSTOM_API_KEY"),
}


def serves_claude(provider: str | None) -> bool:
    """Under Anthropic's own names, so that `sonnet` and the like have a meaning."""
    return provider == "anthropic" or (provider in PRESETS and PRESETS[provider].is_cloud)


def default_model(provider: str, base_url: str) -> str:
    """On Azure, the address says whose models are deployed."""
    is_claude = provider == "azure" and base_url.endswith("/anthropic")
    return _CLAUDE if is_claude else PRESETS[provider].default_model
