"""Whatever the bytes, a reader gives a structure or a one-line error."""

import io
import json
import random
import re
import tracemalloc
import zipfile

import pytest

from analysis.errors import InputError
from analysis.formats import FORMATS, WRITABLE, write
from analysis.formats.archive import open_zip
from analysis.formats.source import MAX_FILE_BYTES
from tests.analysis.formats.samples import SAMPLES, annotation, jams, lab, load, rich_song

PIECES = [
    *"\"',;\t \n\r{}[]<>-:./\\|\x00é²",
    "",
    "0",
    "-1",
    "1e999",
    "NaN",
    "9" * 30,
    "null",
    "End",
    "1:2",
    "&#0;",
    "x" * 600,
]
VALUES = [
    None,
    True,
    -1,
    0,
    2,
    0.5,
    1e308,
    float("nan"),
    10**400,
    "",
    "x",
    "\ud800",
    "x" * 600,
    [],
    [1],
    [{}],
    {},
    {"a": 1},
]


def mutated_text(text, chance):
    tokens = re.findall(r"[\d.]+|\w+|\W", text)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(tokens))
        tokens[at] = chance.choice([chance.choice(PIECES), chance.choice(tokens), tokens[at] + chance.choice(PIECES)])
    return "".join(tokens)


def mutated_json(text, chance):
    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from slots(node[key])

    document = json.loads(text)
    for node, key in chance.sample(list(slots(document)), chance.randint(1, 2)):
        node[key] = chance.choice(VALUES)
    return json.dumps(document)


def seeds(format):
    ours = write(rich_song(), format).files.items() if format in WRITABLE else ()
    return [SAMPLES[format], *((name, data.decode()) for name, data in ours)]


def fuzz(format, rounds, seed=0):
    chance, files, read = random.Random(seed), seeds(format), 0
    for _ in range(rounds):
        name, text = chance.choice(files)
        mutate = mutated_json if text.startswith("{") and chance.random() < 0.8 else mutated_text
        forced = chance.choice([None, None, format, chance.choice(list(FORMATS))])
        try:
            loaded = load(mutate(text, chance), name, format=forced)
        except InputError as error:
            assert str(error).startswith(f"{name}: ") and "\n" not in str(error)
            continue
        read += 1
        for song in loaded.songs:
            write(song, chance.choice(WRITABLE))
    return read


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_gives_a_writable_structure_or_a_clear_error(format):
    assert 0 < fuzz(format, 300) < 300


def zipped(size, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        archive.writestr("a.lab", bytes(size))
    return file


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bytes(MAX_FILE_BYTES + 1), "larger than 64 MB"),
        (lambda: "0 a\n" * 200_001, "more than 200,000 lines"),
        (lambda: lab((n, n + 1, "A") for n in range(20_001)), "more than 20,000 segments"),
        (lambda: lab((n, 100 - n, "A") for n in range(40)), "more than 32 levels"),
        (
            lambda: jams(annotation([(0, 1, {"label": "A", "level": n}) for n in range(40)], "multi_segment")),
            "32 levels",
        ),
        (lambda: '{"a":' + "[" * 100_000, "nested too deeply"),
        (lambda: '{"a":[' + "[]," * 3_000_000, "JSON values"),
        (lambda: "<sv>" + "<a>" * 500_000, "XML tags"),
        (lambda: '<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]><sv>&d;</sv>', "entities are not allowed"),
        (lambda: zipped(9 * 2**20).getvalue(), "200 times its size"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(make, cause):
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            load(content)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


def test_zips_past_a_limit_are_refused_before_anything_is_unpacked():
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        open_zip(zipped(2**21), limit=2**20)
    data = zipped(10).getvalue()
    with pytest.raises(InputError, match="more than 100,000 files"):
        open_zip(io.BytesIO(data[:-10] + (2**30).to_bytes(4, "little") + data[-6:]))
    with pytest.raises(InputError, match="unusual compression"):
        open_zip(zipped(10, zipfile.ZIP_BZIP2))
    with pytest.raises(InputError, match="not a readable zip"):
        open_zip(io.BytesIO(zipped(10).getvalue()[:-9]))
