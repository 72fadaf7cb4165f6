"""Who served a request. The same model costs several times more at one host than at another."""

import re
from functools import lru_cache

from carrycost.content.patterns import pattern
from carrycost.pricing.factors import has_one_list_price
from carrycost.pricing.names import model_name

# Makers' own APIs, subscriptions, gateways that charge list prices, and users' own gateways.
_AT_LIST_PRICE = pattern(
    r"(?:anthropic|claude|openai|chatgpt|codex|opencode|cline|vercel|github|copilot|vscode-lm"
    r"|antigravity|google-antigravity|kimi|qwen-code)(?:-.*)?|.*-(?:coding|plan|oauth)(?:-.*)?"
    r"|.*(?:litellm|gateway|proxy).*"
)
_PRIVATE_DOMAINS = ("localhost", "local", "internal", "lan", "corp", "svc", "arpa")
LOCAL_HOSTS = ("ollama", "lmstudio")
# A host's id in the price catalog, by the words that clients and URLs use for it.
_IDS = {
    "amazon": "aws",
    "amazonaws": "aws",
    "bedrock": "aws",
    "bigmodel": "zhipuai",
    "googleapis": "google",
    "gemini": "google",
    "vertex": "google",
    "moonshot": "moonshotai",
    "togetherai": "together",
    "xai": "x-ai",
    "x-ai": "x-ai",
    "z-ai": "zai",
} | {
    name: name
    for name in (
        "azure", "baseten", "cerebras", "chutes", "cloudflare", "databricks", "deepinfra",
        "deepseek", "fireworks", "google", "groq", "huggingface", "lmstudio", "minimax", "mistral",
        "moonshotai", "nebius", "novita", "ollama", "openrouter", "sambanova", "together", "zai",
    )
}  # fmt: skip
# Before a model's name these say who made it, whoever serves it.
_MAKERS = ("deepseek", "google", "minimax", "mistral", "moonshotai", "x-ai", "zai")


@lru_cache(maxsize=256)
def host_id(name: str) -> str:
    """Return one id for all spellings of a host, or "" where the maker's rates apply."""
    name = re.sub(r"[\s_.]+", "-", name.strip().lower())
    if _AT_LIST_PRICE.fullmatch(name):
        return ""
    return _IDS.get(name) or _IDS.get(name.partition("-")[0], name)


def host_in_name(model: str) -> str:
    """Return the host that a name such as `groq/NAME` or `accounts/fireworks/…` starts with."""
    route, slash, _ = model.strip().lower().removeprefix("accounts/").partition("/")
    host = host_id(route) if slash else ""
    return host if host in _IDS.values() and host not in _MAKERS else ""


@lru_cache(maxsize=256)
def host_at(hostname: str, model: str = "") -> str:
    """Return the host behind an API's hostname, or "" for what stands before the maker's own API.

    That is a private address, or any unlisted one that serves a closed model.
    """
    domain = hostname.lower().split(".")[-2:]
    if known := _IDS.get("-".join(domain)) or _IDS.get(domain[0]):
        return known
    is_private = len(domain) < 2 or domain[1].isdigit() or domain[1] in _PRIVATE_DOMAINS
    is_gateway = not host_id(hostname.partition(".")[0].removeprefix("api") or domain[0])
    return "" if is_private or is_gateway or has_one_list_price(model_name(model)) else domain[0]
