"""The JSON reader and writer against Python's json module."""

import json
import math
import random

import pytest
from support.command import strict_json, text
from support.writers import write

CHARACTERS = 'ab "\\/\n\t\x00\x1f\x7f\x85é二\u2028😀'


def random_value(chance, depth=0):
    kind = chance.randrange(8 if depth < 4 else 6)
    if kind == 0:
        return chance.choice([None, True, False, math.inf, -math.inf, -0.0, 5e-324, 1e22])
    if kind in (1, 2):
        return chance.choice([1, -1]) * (2 ** chance.choice([0, 7, 53, 63, 64, 100]) - chance.randrange(2))
    if kind == 3:
        return chance.uniform(-1, 1) * 10.0 ** chance.randint(-300, 300)
    if kind in (4, 5):
        return "".join(chance.choices(CHARACTERS, k=chance.choice([0, 1, 7, 8, 9, 40])))
    items = [random_value(chance, depth + 1) for _ in range(chance.randrange(5))]
    return items if kind == 6 else {"".join(chance.choices(CHARACTERS, k=2)): item for item in items}


def as_strict(value):
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: as_strict(item) for key, item in value.items()}
    return [as_strict(item) for item in value] if isinstance(value, list) else value


def read_back(documents):
    """What assay makes of each as the value of a config: a list holding it, or None if it is refused."""
    folders = [write(f"{n}/config.json", b'{"v":[' + d + b"]}").parent for n, d in enumerate(documents)]
    lines = text("info", *folders, "--metadata", "--json", status=(0, 2)).split("\n")[:-1]
    assert len(lines) == len(documents)
    return [strict_json(line).get("metadata", {}).get("v") for line in lines]


@pytest.mark.parametrize("options", [{}, {"ensure_ascii": False, "indent": 3}, {"separators": (",", ":")}])
def test_values_survive_wherever_the_read_window_ends(options):
    chance = random.Random(1)
    values = [random_value(chance) for _ in range(6000)] + ["é\\" * 50_000]
    (read,) = read_back([json.dumps(values, **options).encode()])
    for got, value in zip(read[0], values):
        assert repr(got) == repr(as_strict(value))
    assert len(read[0]) == len(values)


def test_mutated_text_is_taken_or_refused_as_python_does():
    chance, documents, expected = random.Random(2), [], []
    for _ in range(1200):
        document = bytearray(json.dumps(random_value(chance, 3), ensure_ascii=chance.random() < 0.5).encode())
        at = chance.randrange(len(document))
        document[at : at + chance.randrange(2)] = chance.choice(
            [b"", *(bytes([c]) for c in b'01-+.e,:"[]{}\\ \xe4')]
        )
        try:
            value = as_strict(json.loads((b'{"v":[' + document + b"]}").decode())["v"])
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            continue  # a lone surrogate, which assay reads as U+FFFD
        except ValueError:
            value = None
        documents.append(bytes(document))
        expected.append(value)
    assert 200 < expected.count(None) < 1000
    for document, read, value in zip(documents, read_back(documents), expected):
        assert read == value, document


def test_a_repeated_key_keeps_its_last_value():
    for filler in 0, 100:
        members = "".join(f'"{i}":0,' for i in range(filler))
        document = f'{{"k":1,{members}"k":2}}'
        assert read_back([document.encode()]) == [[json.loads(document)]]
