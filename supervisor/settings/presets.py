"""Provider presets: each one's address, wire protocol, API key variable and default model."""

from typing import Literal

import msgspec

WireName = Literal["anthropic", "responses", "chat", "ollama"]


class Preset(msgspec.Struct, frozen=True):
    label: str
    wire: WireName
    base_url: str
    key_variable: str = ""  # Without one, it is a server on the user's own machines.
    default_model: str = ""  # Without one, it is the first that the server lists.
    address_variable: str = ""  # Where the vendor's own SDK looks for another address.

    @property
    def is_local(self) -> bool:
        return not self.key_variable


PRESETS = {
    "anthropic": Preset(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "claude-sonnet-5-5",
        "ANTHROPIC_BASE_URL",
    ),
    "openai": Preset(
        "OpenAI",
        "responses",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "gpt-5.6-terra",
        "OPENAI_BASE_URL",
    ),
    "openrouter": Preset(
        "OpenRouter",
        "chat",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "anthropic/claude-sonnet-5.5",
    ),
    "groq": Preset("Groq", "chat", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"),
    "huggingface": Preset(
        "Hugging Face", "chat", "https://router.huggingface.co/v1", "HF_TOKEN", "openai/gpt-oss-120b"
    ),
    "ollama": Preset("Ollama", "ollama", "http://localhost:11434", address_variable="OLLAMA_HOST"),
    "llamacpp": Preset("llama.cpp", "chat", "http://localhost:8080/v1"),
    "lmstudio": Preset("LM Studio", "chat", "http://localhost:1234/v1"),
    "custom": Preset("Custom", "chat", "http://localhost:8000/v1", "CUSTOM_API_KEY"),
}
