import json
import random

import pytest

from memsync.editors import jsonc

SCALARS = [0, -1.5e9, True, None, "", "a // b", "/* c */", 'q"\\', "},]", "é日😀"]
TRIVIA = ["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n", " // a, }\n", "/* ] */", "/*\n*/ ", " \n"]


def value(dice, depth=0):
    kind = dice.randrange(3) if depth else 1
    if kind == 0 or depth > 2:
        return dice.choice(SCALARS)
    items = [value(dice, depth + 1) for _ in range(dice.randrange(4))]
    return {f"k{n}": each for n, each in enumerate(items)} if kind == 1 else items


def written(dice, data):
    def gap():
        return dice.choice(TRIVIA) + dice.choice(TRIVIA)

    if not isinstance(data, dict | list):
        return gap() + json.dumps(data, ensure_ascii=dice.random() < 0.5) + gap()
    if isinstance(data, dict):
        ends, items = "{}", [f'{gap()}"{k}"{gap()}:{written(dice, v)}' for k, v in data.items()]
    else:
        ends, items = "[]", [written(dice, each) for each in data]
    trailing = "," * (bool(items) and dice.random() < 0.3)
    return gap() + ends[0] + ",".join(items) + trailing + gap() + ends[1] + gap()


def containers(data, route=()):
    if isinstance(data, dict | list):
        yield route, data
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from containers(data[key], (*route, key))


def test_removing_what_was_appended_gives_back_the_same_text():
    dice = random.Random(1)
    for _ in range(1500):
        data = value(dice)
        text = written(dice, data)
        route, held = dice.choice(list(containers(data)))
        key, new, inner = "new" if isinstance(held, dict) else None, value(dice), None
        if not held and not jsonc.inside(text, route).strip():
            inner = jsonc.inside(text, route)
        step = key or len(held)
        held.update(new=new) if key else held.append(new)
        edited = jsonc.append(text, route, key, new)
        assert jsonc.parse(edited).value == data
        undone = jsonc.remove(edited, (*route, step))
        assert (undone if inner is None else jsonc.refill(undone, route, inner)) == text


def test_removing_any_item_leaves_the_others():
    dice = random.Random(2)
    for _ in range(1500):
        data = value(dice)
        text = written(dice, data)
        route, held = dice.choice(list(containers(data)))
        if held:
            step = dice.choice(list(held) if isinstance(held, dict) else range(len(held)))
            del held[step]
            assert jsonc.parse(jsonc.remove(text, (*route, step))).value == data


def test_it_agrees_with_json_on_damaged_text():
    dice = random.Random(3)
    for _ in range(5000):
        text = json.dumps(value(dice), indent=dice.choice([None, 1])).replace("/", "")
        at = dice.randrange(len(text))
        text = text[:at] + dice.choice(["", *'{}[]":,0-e\\\n x']) + text[at + dice.randrange(2) :]
        try:
            expected = json.loads(text)
        except ValueError:
            if ",}" not in (bare := "".join(text.split())) and ",]" not in bare:
                with pytest.raises(ValueError, match=r"line \d+: "):
                    jsonc.parse(text)
        else:
            assert jsonc.parse(text).value == expected


def test_plain_json_stays_plain_and_keeps_its_indentation():
    for indent in (2, 4, "\t"):
        edited = jsonc.append(json.dumps({"a": {}}, indent=indent), ["a"], "b", {"c": [1]})
        assert edited == json.dumps({"a": {"b": {"c": [1]}}}, indent=indent)


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "{} /*" + "*" * 100_000, "[NaN]", "[,]"], ids=lambda text: text[:6]
)
def test_hostile_text_is_refused(text):
    with pytest.raises(ValueError, match="line 1"):
        jsonc.parse(text)
