"""A model for memory's tests, which writes down what it was shown."""

import re


class Clock:
    """Starts on 2026-12-01, and moves a second each time that it is read."""

    def __init__(self):
        self.now = 1_796_119_200

    def __call__(self):
        self.now += 1
        return self.now


class Scribe:
    """Follows `script` first: an answer, an exception, or a function to run before answering."""

    def __init__(self):
        self.prompts, self.script = [], []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        step = self.script.pop(0) if self.script else None
        if isinstance(step, BaseException):
            raise step
        if callable(step):
            step()
        elif step is not None:
            return step
        if prompt.tier == "summaries":
            return " ".join(re.findall(r"^(?:User: )?(?!<|Assistant)(.+)", prompt.text, re.M))
        return "\n\n".join(
            f"{note}\nKeywords:" for note in re.findall(r"^[^<].*", prompt.text, re.M)
        )

    @property
    def tiers(self):
        return [prompt.tier for prompt in self.prompts]


def said(*texts):
    """A conversation in which the user says these."""
    pairs = [[("user", text), ("assistant", "I see.")] for text in texts]
    return [{"role": role, "content": text} for pair in pairs for role, text in pair]


def live(memory, user, *topics):
    """One session on each topic."""
    for topic in topics:
        memory.end_session(user, topic, said(topic))
