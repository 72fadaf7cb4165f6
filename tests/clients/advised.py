"""Watch what a client sends under a setting that `advise` printed."""

import json

_MOST_STEPS = 45


def watch(model):
    """Return a list that gets each request's fixed part and messages."""
    sent, turn = [], model.turn

    def watched(fixed, messages, results):
        sent.append([fixed, messages])
        return turn(fixed, messages, results)

    model.turn = watched
    return sent


def grow_until_compacted(desk, shell, run):
    """Have the agent print text until its prompt shrinks. Return its longest prompt."""
    prompts, turn = [], desk.model.turn

    def growing(fixed, messages, results):
        _, prompt, read = turn(fixed, messages, results)
        is_long = prompts and 2 * prompt > max(prompts)
        if is_long and "summary" in json.dumps(messages[-1]).lower():
            return None, prompt, read
        prompts.append(prompt)
        if prompt < max(prompts) or len(prompts) == _MOST_STEPS:
            return None, prompt, read
        chars = (18_000 if prompt < 80_000 else 5_000) + len(prompts)
        return shell(f"head -c {chars} orders.csv"), prompt, read

    desk.model.turn = growing
    run()
    print(f"\nthe last prompts: {prompts[-4:]}")
    assert prompts[-1] < max(prompts) / 2
    return max(prompts)
