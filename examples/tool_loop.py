"""An agent that reads a made-up shop's orders, month by month, inside the `support` budget.

OPENAI_API_KEY=... python examples/tool_loop.py "Which month of 2026 had the most refunds?"
carrycost profile --agent app --by tool
"""

import json
import random
import sys

import openai

import carrycost

MODEL = "gpt-6-luna"
MAX_STEPS = 40
TOOLS = [
    {
        "type": "function",
        "name": "list_orders",
        "description": "Return one month's orders as CSV.",
        "parameters": {
            "type": "object",
            "properties": {"month": {"type": "integer", "minimum": 1, "maximum": 12}},
            "required": ["month"],
        },
    }
]


def list_orders(month: int) -> str:
    pick = random.Random(month)
    rows = [
        f"{month * 1000 + number},2026-{month:02}-{pick.randint(1, 28):02},"
        f"{pick.choice(['paid', 'paid', 'shipped', 'refunded'])},{pick.randint(5, 400)}"
        for number in range(300)
    ]
    return "\n".join(["order,date,state,total", *rows])


def main(question: str) -> None:
    client = carrycost.wrap(openai.OpenAI(), "support")
    items = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        response = client.responses.create(
            model=MODEL, instructions="Answer from the shop's data.", tools=TOOLS, input=items
        )
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            print(response.output_text)
            return
        items += response.output
        for call in calls:
            orders = list_orders(**json.loads(call.arguments))
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": orders}
            )
    sys.exit(f"no answer after {MAX_STEPS} steps")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "Which month of 2026 had the most refunds?")
