"""The text-free, price-free record of a log: what the pool, the store and exports carry."""

from enum import StrEnum

from msgspec import Struct

from carrycost.model.limits import LimitReading
from carrycost.model.usage import STANDARD, Pass, Terms, Usage

# Ends the key of a request that stands for all those which the client just deleted from its log.
SUM_OF_DELETED = ":sum of deleted"


class Kind(StrEnum):
    """What a piece of context is."""

    SYSTEM = "system"
    TOOL_DEFINITION = "tool_definition"
    RULES = "rules"
    LISTING = "listing"  # skills, subagents and deferred tools that the client announces
    PREFIX = "prefix"  # the part of the fixed prefix that the log does not hold
    ANSWER = "answer"
    THINKING = "thinking"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    USER = "user"
    IMAGE = "image"
    REMINDER = "reminder"  # text that the client or a hook adds to the conversation
    SUMMARY = "summary"
    MEMORY = "memory"
    UNLOGGED = "unlogged"  # billed growth that no logged item can account for
    UNEXPLAINED = "unexplained"  # what is left of a prompt that shrank for no logged reason
    SERVER_PASS = "server_pass"
    FEE = "fee"


class Role(StrEnum):
    """Why a request was made."""

    MAIN = "main"
    SUBAGENT = "subagent"
    COMPACTION = "compaction"
    SIDE = "side"


class Item(Struct, array_like=True, gc=False):
    """One piece of context as the model saw it."""

    kind: Kind
    estimate: int  # tokens by the plain estimator
    weight: int  # tokens by the finer estimator, which only splits a billed number
    line: int  # 1-based place in the file; a record's ordinal where a file has no lines
    tool: str = ""  # an MCP tool is spelled mcp__server__tool for every agent
    signature: str = ""
    shape: str | None = None  # the bulk shape of a tool result or a paste
    file: str = ""  # the file that a call read or wrote, relative to the project
    chars: int = 0
    checksum: int = 0  # CRC-32 of a tool result, to tell an unchanged repeat
    call_id: str = ""
    part: int = 0  # index into Log.paths
    inherited: bool = False  # a fork or a subagent took it over, so it is not a new occurrence


class Request(Struct, array_like=True, gc=False):
    """One billed call. Item and request references are indexes into the session's lists.

    The prompt is `prefix`, then the conversation as `parent` sent it, then `inputs`.
    """

    key: str  # equal for all copies of a request, in any file
    time: int  # Unix milliseconds; 0 where the log has none
    model: str
    usage: Usage | None
    parent: int  # an earlier request, or -1 where the context starts afresh
    inputs: list[int]  # what entered since the parent, in order, its carried answer included
    outputs: list[int]  # the blocks of this request's answer
    line: int
    role: Role = Role.MAIN
    branch: str = ""
    terms: Terms = STANDARD
    prefix: tuple[int, ...] = ()  # the logged tool definitions and system text in force
    shrunk: tuple[tuple[int, int], ...] = ()  # (item, estimate left) for what the client cut
    after: int = -1  # for the first request after a compaction: the last one before it
    passes: tuple[Pass, ...] = ()
    miss: str = ""  # the provider's own diagnosis of a cache miss
    partial: bool = False  # the final output count was never logged
    secondhand: bool = False  # known from a copy in another thread's log, so any original wins
    part: int = 0
    task: str = ""  # where an app names the task that it worked on
    label: str = ""  # an app's own name for this kind of call, such as a memory tier
    inherited: bool = False  # replayed from a parent's log: it sizes items here, and never pays
    retry: bool = False  # the client says that this repeats a failed call
    whole: bool = False  # the log holds all of the prompt, so it has no unlogged prefix
    client: str = ""  # the version of the agent's program
    subagent: str = ""  # the kind of subagent that made it, such as Explore


class Session(Struct, array_like=True, gc=False):
    """The requests and items of one conversation in one log. A subagent has its parent's id."""

    id: str
    agent: str
    project: str  # the working directory
    began: int  # Unix milliseconds
    requests: list[Request]
    items: list[Item]
    pull_request: str = ""
    person: str = ""  # the label of the export that it came from
    reported: dict[str, Usage] = {}  # the client's own running totals, by model
    unlogged: str = ""  # a sentence that names billed calls of which this log has no usage
    logs_cuts: bool = False  # the client logs each result that it clears
    repository: str = ""  # its name; a reader leaves its logged remote here, for `find_repository`
    checksum: int = 0  # of its rows in a database; 0 once it is no longer just what those give


class Skip(Struct, array_like=True, gc=False):
    """Lines of a log that could not be read, for one reason."""

    reason: str
    count: int
    lines: list[int]  # the first few
    damaged: bool = True  # False for what is only unknown or unfinished, and needs no warning
    part: int = 0


class Log(Struct, array_like=True, gc=False):
    """Everything read from one file, and from the side files that only make sense with it."""

    paths: list[str]
    agent: str
    sessions: list[Session]
    skipped: list[Skip]
    limits: list[LimitReading] = []
