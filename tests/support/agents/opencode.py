"""Write OpenCode sessions: into its database, its older `storage/` tree, or as an export."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.agents.story import MODEL, START, Story, compact, write

DATA = ".local/share/opencode"
SCHEMA = """
CREATE TABLE IF NOT EXISTS `session` (id text PRIMARY KEY, parent_id, directory, time_created);
CREATE TABLE IF NOT EXISTS `message` (id text PRIMARY KEY, session_id, time_created, data text);
CREATE TABLE IF NOT EXISTS `part` (id text PRIMARY KEY, message_id, session_id, data text);
"""


def tokens(prompt, read=0, output=20, reasoning=0):
    counts = {"input": prompt - read, "output": output - reasoning, "reasoning": reasoning}
    return {**counts, "total": prompt + output, "cache": {"read": read, "write": 0}}


class OpenCodeLog(Story):
    def __init__(self, session="s1", start=START, parent=None):
        super().__init__(session, start)
        self.info = {"id": f"ses_{session}", "directory": "/shop", "time": {"created": start}}
        self.info["parentID"] = parent and f"ses_{parent}"

    def message(self, role, parts, **fields):
        id = f"msg_{self.new_id()}"
        time = {"created": self.time, "completed": self.time + 1}
        return self.add(info={"id": id, "role": role, "time": time, **fields}, parts=parts)

    def user(self, text="hi"):
        return self.message("user", [{"type": "text", "text": text}])

    def step(self, prompt, read=0, output=20, reasoning=0, call=None, result="", **fields):
        part, counts = {"type": "text", "text": "ok"}, tokens(prompt, read, output, reasoning)
        if call:
            tool, arguments = {
                "shell": ("bash", {"command": call[1]}),
                "read": ("read", {"filePath": call[1]}),
                "mcp": (f"shop_{call[1]}", {}),
            }[call[0]]
            self.state = {"input": arguments, "output": result, "metadata": {"output": result}}
            part = {"type": "tool", "tool": tool, "callID": self.new_id(), "state": self.state}
        parts = [{"type": "step-start"}, part, {"type": "step-finish", "tokens": counts}]
        return self.message("assistant", parts, **{"modelID": MODEL, "tokens": counts, **fields})

    def insert(self, database, dump=compact):
        session = self.info["id"]
        database.executescript(SCHEMA)
        row = session, self.info["parentID"], "/shop", self.began
        database.execute("REPLACE INTO session VALUES (?, ?, ?, ?)", row)
        for record in self.records:
            data = dict(record["info"])
            id = data.pop("id")
            row = id, session, data["time"]["created"], dump(data)
            database.execute("REPLACE INTO message VALUES (?, ?, ?, ?)", row)
            for number, part in enumerate(record["parts"]):
                row = f"{id}-{number}", id, session, dump(part)
                database.execute("REPLACE INTO part VALUES (?, ?, ?, ?)", row)
        database.commit()

    def save(self, home, dump=compact):
        path = Path(home, DATA, "opencode.db")
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("PRAGMA journal_mode = WAL")
            self.insert(database, dump)
        return path


class OpenCodeStorage(OpenCodeLog):
    def save(self, home, dump=compact):
        storage, session = Path(home, DATA, "storage"), self.info["id"]
        for record in self.records:
            id = record["info"]["id"]
            write(storage / "message" / session / f"{id}.json", dump(record["info"]))
            for number, part in enumerate(record["parts"]):
                write(storage / "part" / id / f"prt_{number}.json", dump(part))
        return write(storage / "session" / "shop" / f"{session}.json", dump(self.info))


class OpenCodeExport(OpenCodeLog):
    place = "{}.json"

    def save(self, home, dump=compact):
        whole = {"info": self.info, "messages": self.records}
        return write(Path(home, self.place.format(self.session)), dump(whole))
