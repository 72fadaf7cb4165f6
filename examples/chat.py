"""A chat in the terminal that can go on for ever inside the `chat` budget.

ANTHROPIC_API_KEY=... python examples/chat.py
carrycost profile --agent app
"""

import sys

import anthropic

import carrycost
from carrycost.budget import Budget, Fitted

MODEL, CHEAP_MODEL = "claude-sonnet-5-5", "claude-haiku-5-5"
SYSTEM = "You are a helpful assistant. Answer in a few sentences."


def summarize(transcript: str) -> str:
    """Called when old turns have to go. What it returns takes their place."""
    answer = client.messages.create(
        model=CHEAP_MODEL,
        max_tokens=1000,
        system="Summarise this conversation. Keep names, figures and decisions.",
        messages=[{"role": "user", "content": transcript}],
    )
    return "".join(block.text for block in answer.content if block.type == "text")


def show(fitted: Fitted) -> None:
    print(f"[history: {fitted.after.history:,} of {fitted.limits.history:,}]", file=sys.stderr)


client = carrycost.wrap(anthropic.Anthropic(), Budget("chat", summarize=summarize, on_fit=show))


def main() -> None:
    messages = []  # the app keeps all of it; the budget decides what is sent
    for line in sys.stdin:
        if not line.strip():
            continue
        messages.append({"role": "user", "content": line.strip()})
        with client.messages.stream(
            model=MODEL, max_tokens=2000, system=SYSTEM, messages=messages
        ) as stream:
            for text in stream.text_stream:
                print(text, end="", flush=True)
            messages.append({"role": "assistant", "content": stream.get_final_message().content})
        print()


if __name__ == "__main__":
    main()
