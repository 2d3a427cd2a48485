"""Transcripts in each editor's shape, written for these tests."""

import json

KEY = "ghp_" + "R8mZq2LxV7nT4bKc9WdY3sHf6JpA1uEg5NoX"


def said(role, content, **more):
    return {"type": role, "message": {"role": role, "content": content}, **more}


def used(name, **given):
    return said("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": given}])


def append(path, *records):
    with path.open("a") as stream:
        stream.writelines(json.dumps(record) + "\n" for record in records)
    return path
