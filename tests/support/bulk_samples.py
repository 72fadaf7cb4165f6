"""Made-up bulk data whose figures are easy to work out by hand."""

import csv
import io
import json
from random import Random

_JAPANESE = "本日の会議資料を共有します。ご確認をお願いします。公開は明日の午前中を予定しています。"
_ENGLISH = "The release is planned for tomorrow morning, so please review the notes before then. "


def orders(count=60):
    """For 60: amounts 1.5 to 60.5 sum to 1860; ann has 30, bob 20, eve 10; order 7 failed."""
    return [
        {
            "order_id": 1000 + n,
            "created_at": f"2026-11-{(n - 1) // 3 % 28 + 1:02}T{(n - 1) % 3 + 9:02}:00:00Z",
            "customer": ("ann", "bob", "ann", "bob", "ann", "eve")[(n - 1) % 6],
            "status": "failed" if n == 7 else "paid",
            "amount": n + 0.5,
        }
        for n in range(1, count + 1)
    ]


def cells(records):
    return [list(records[0]), *([str(value) for value in record.values()] for record in records)]


def delimited(records, delimiter=",", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **{"lineterminator": "\n", **dialect}).writerows(
        cells(records)
    )
    return out.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _padded(records):
    rows = cells(records)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[c.ljust(w) for c, w in zip(row, widths, strict=True)] for row in rows], widths


def markdown(records):
    header, *rows = cells(records)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def psql(records):
    (header, *rows), widths = _padded(records)
    lines = [f" {' | '.join(row)}".rstrip() for row in [header, *rows]]
    lines.insert(1, "+".join("-" * (width + 2) for width in widths))
    return "\n".join(lines) + f"\n({len(rows)} rows)\n\n"


def psql_expanded(records):
    return "".join(
        f"-[ RECORD {n} ]----------\n" + "".join(f"{k:<10} | {v}\n" for k, v in record.items())
        for n, record in enumerate(records, 1)
    )


def mysql(records):
    (header, *rows), widths = _padded(records)
    rule = f"+{'+'.join('-' * (width + 2) for width in widths)}+"
    header, *rows = (f"| {' | '.join(row)} |" for row in [header, *rows])
    return "\n".join([rule, header, rule, *rows, rule, f"{len(rows)} rows in set (0.00 sec)\n"])


def mysql_vertical(records):
    return "".join(
        f"{'*' * 27} {n}. row {'*' * 27}\n" + "".join(f"{k:>10}: {v}\n" for k, v in record.items())
        for n, record in enumerate(records, 1)
    )


def aligned(records):
    return "".join("   ".join(row).rstrip() + "\n" for row in _padded(records)[0])


def numbered(text, mark="\t"):
    return "".join(f"{n:6}{mark}{line}" for n, line in enumerate(text.splitlines(True), 1))


# name: (the shape, how to write records in it)
LAYOUTS = {
    "csv": ("csv", delimited),
    "semicolons": ("csv", lambda r: delimited(r, ";")),
    "pipes": ("csv", lambda r: delimited(r, "|")),
    "spaced": ("csv", lambda r: delimited(r).replace(",", ", ")),
    "excel": (
        "csv",
        lambda r: "\ufeff" + delimited(r, quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    ),
    "old mac": ("csv", lambda r: delimited(r, lineterminator="\r")),
    "titled": ("csv", lambda r: "Orders\n\n" + delimited(r) + "\n\n"),
    "long preamble": ("csv", lambda r: "# exported\n" * 8 + delimited(r)),
    "fenced": ("csv", lambda r: f"```csv\n{delimited(r)}```\n"),
    "tsv": ("tsv", lambda r: delimited(r, "\t")),
    "markdown": ("markdown_table", markdown),
    "json": ("json_array", json.dumps),
    "indented json": ("json_array", lambda r: json.dumps(r, indent=2)),
    "wrapped json": ("json_array", lambda r: json.dumps({"data": {"items": r}, "next": None})),
    "json lines": ("json_lines", json_lines),
    "psql": ("boxed_table", psql),
    "psql expanded": ("boxed_table", psql_expanded),
    "mysql": ("boxed_table", mysql),
    "mysql vertical": ("boxed_table", mysql_vertical),
    "aligned": ("aligned_table", aligned),
}


def chat_export(japanese=True):
    """100 messages of about 23,000 tokens in all, one an hour, by four people in turn."""
    chance = Random(0)
    people = ("佐藤", "鈴木", "高橋", "田中") if japanese else ("ann", "bob", "eve", "max")
    words, length = (_JAPANESE * 12, 285) if japanese else (_ENGLISH * 12, 730)
    messages = [
        {
            "message_id": str(1_900_000_000_000_000_000 + 977 * n),
            "account": {
                "account_id": 5000 + n % 4,
                "name": people[n % 4],
                "avatar_image_url": f"https://chat.example.com/avatar/{n % 4}.png",
            },
            "body": f"({n}) {words}"[: length + chance.randint(-80, 80)],
            "send_time": 1_793_491_200 + 3600 * n,  # from 2026-11-01T00:00Z
            "update_time": 0,
        }
        for n in range(100)
    ]
    return json.dumps(messages, ensure_ascii=False)
