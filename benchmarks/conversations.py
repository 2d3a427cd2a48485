"""LoCoMo's conversations, and a brain made of one.

The data is from Maharana et al., "Evaluating Very Long-Term Conversational Memory of LLM Agents"
(ACL 2024), github.com/snap-research/locomo, under CC BY-NC 4.0. It is for evaluation only, and
none of it is in this project.
"""

import hashlib
import json
import re
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import NamedTuple

import memsync


class Turn(NamedTuple):
    id: str
    text: str
    time: datetime


class Question(NamedTuple):
    text: str
    answer: str
    category: int
    evidence: frozenset


def read(archive, name):
    """Its turns, and its questions that have evidence. Category 5 has no answer to find."""
    with zipfile.ZipFile(archive) as files:
        [path] = (path for path in files.namelist() if path.endswith(f"/{name}.json"))
        data = json.loads(files.read(path))
    turns = {}
    for session in count(1):
        if f"session_{session}" not in data:
            break
        began = datetime.strptime(data[f"session_{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for number, turn in enumerate(data[f"session_{session}"]):
            # Only sessions have a time. A second for each turn keeps the order they were said in.
            time = began.replace(tzinfo=UTC) + timedelta(seconds=number)
            id_ = hashlib.sha256(f"{name} {turn['dia_id']}".encode()).hexdigest()[:20]
            turns[session, number + 1] = Turn(id_, f"{turn['speaker']}: {turn['text']}", time)
    questions = []
    for row in data["qa"]:
        # Some labels are run together, as "D8:6; D9:17", and a few name no turn.
        labels = re.findall(r"D:?(\d+):(\d+)", " ".join(row.get("evidence", ())))
        named = (turns.get((int(session), int(number))) for session, number in labels)
        if row["category"] != 5 and (evidence := frozenset(turn.id for turn in named if turn)):
            questions.append(
                Question(row["question"], str(row["answer"]), row["category"], evidence)
            )
    return list(turns.values()), questions


def brain_of(turns, repo):
    """Each turn is an episode.

    Episodes do not decay here. Uses only make up for decay, so then neither today's date nor the
    order of the questions sways a ranking.
    """
    subprocess.run(["git", "init", "-q", repo], check=True)
    (repo / "memsync.toml").write_text("[half_life]\nepisode = 0\n")
    rows = repo.with_suffix(".jsonl")
    with open(rows, "w") as lines:
        for id_, text, time in turns:
            row = {"id": id_, "kind": "episode", "text": text, "created": time.isoformat()}
            lines.write(json.dumps(row) + "\n")
    brain = memsync.init(repo, name="reader")
    imported = brain.import_files(rows)
    assert imported.added == len(turns), imported
    return brain
