"""Put a budget around a client of the anthropic, openai or google-genai package."""

from functools import partial
from typing import Any, TypeVar, cast

from carrycost.budget.budget import Budget
from carrycost.budget.policy_file import PolicySource
from carrycost.errors import InputError
from carrycost.integrations.app_log import LogPlace
from carrycost.integrations.exchange import Setup
from carrycost.integrations.sdk.counting import counter_of
from carrycost.integrations.sdk.http import in_front_of

ClientT = TypeVar("ClientT")


def wrap(
    client: ClientT,
    budget: Budget | PolicySource = "default",
    *,
    observe: bool = False,
    log: LogPlace = True,
) -> ClientT:
    """Return a copy of the client whose requests fit the budget. The client itself is unchanged.

    The two share their connections, so closing one closes both.

    `budget` is a preset's name, a TOML file, a `Policy` or a `Budget`. With `observe`, requests
    are only recorded. `log` is a file, True for the folder that carrycost's commands search, or
    False. A request that cannot be made to fit raises `BudgetError` and is not sent.
    """
    setup = Setup.of(budget, observe, log)._replace(counter=partial(counter_of, client))
    modules = [base.__module__ for base in type(client).__mro__]
    if "anthropic._base_client" in modules:
        from carrycost.integrations.sdk.anthropic import wrapped

        return cast(ClientT, wrapped(client, setup))
    if "openai._base_client" in modules:
        return cast(ClientT, _openai(client, setup))
    if "google.genai.client" in modules and hasattr(client, "aio"):
        return cast(ClientT, _google(client, setup))
    raise InputError(
        f"cannot wrap a {type(client).__name__}; pass a client of the anthropic or openai "
        "package, or a google.genai.Client, whose .aio is then wrapped too"
    )


def _openai(client: Any, setup: Setup) -> Any:
    return client.with_options(http_client=in_front_of(client._client, setup, client))


def _google(client: Any, setup: Setup) -> Any:
    """This client has no way to copy itself, so one is made from its settings."""
    api = client._api_client
    if api._async_httpx_client is None or api._use_google_auth_sync():
        raise InputError("cannot wrap a google.genai.Client that uses a client certificate")
    fronts = {
        "httpx_client": in_front_of(api._httpx_client, setup, client),
        "httpx_async_client": in_front_of(api._async_httpx_client, setup, client),
    }
    account = {"project": api.project, "location": api.location, "credentials": api._credentials}
    return type(client)(
        vertexai=api.vertexai,
        http_options=api._http_options.model_copy(update=fronts),
        **({"api_key": api.api_key} if api.api_key else account),
    )
