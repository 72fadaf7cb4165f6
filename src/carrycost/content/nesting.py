"""Bound a document's depth once, so that whatever walks it afterwards may recurse."""


def is_deeper_than(document: object, levels: int) -> bool:
    pending = [(document, 0)]
    while pending:
        node, depth = pending.pop()
        if isinstance(node, dict | list | tuple):
            if depth >= levels:
                return True
            children = node.values() if isinstance(node, dict) else node
            pending += [(child, depth + 1) for child in children]
    return False
