import codecs
import contextlib
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trevite.common.errors import FieldError, InputError
from trevite.train.config.document import (
    MAX_BYTES,
    dump_yaml,
    read_assignments,
    read_document,
    with_overrides,
)

CLEAN = """\
# perché no? “così”
game: stop
start_from: città/run
steps: 1000000
ppo:
  rate: 0.0003
  sizes:
    - 64
    - 32
"""
DATA = {"game": "stop", "start_from": "città/run", "steps": 10**6, "ppo": {"rate": 3e-4, "sizes": [64, 32]}}
FORMS = {
    "utf-8": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "windows-1252, short first line": ("# caffè\n" + CLEAN).encode("cp1252"),
    "cyrillic": ("# Привет\n" + CLEAN).encode(),
    "shift-jis comment": "# 、あ\n".encode("shift-jis") + CLEAN.encode("cp1252"),
    "utf-16 big-endian unmarked": CLEAN.encode("utf-16-be"),
    "bare fraction": CLEAN.replace("1000000", ".1e7").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "tab indents": CLEAN.replace("  ", "\t").encode(),
    "tabs elsewhere": CLEAN.replace(": ", ":\t").replace("\n", "\t\n\t\n").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "exponents": CLEAN.replace("1000000", "1e6").replace("0.0003", "3e-4").encode(),
    "underscores": CLEAN.replace("1000000", "1_000_000").encode(),
    "empty sections": (CLEAN + "rules:\n  # lives: 1\nnetwork: null\n").encode(),
    "markers": f"%YAML 1.1\n---\n{CLEAN}...\n---\n".encode(),
    "code fence": f"```yaml\n{CLEAN}```\n".encode(),
    "json": json.dumps(DATA, indent="\t").encode(),
}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 8)}]\n" for n in range(12)
)
FUZZ = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("le mie città") / "a run.yml"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_document(path)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_as_the_clean_file(read, form):
    assert read(FORMS[form]).data == DATA


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_a_file_is_decoded_rightly_however_short_it_is(read, encoding):
    for comment, word in itertools.product(["caffè", "è", "5€ ±", "“più” à"], ["città", "ù", "Größe"]):
        assert read(f"# {comment}\na: {word}".encode(encoding)).data == {"a": word}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: the key 'c' is repeated; it is also on line 3"),
        ("a:\nb: 1\na: 2\n", "line 3: the key 'a' is repeated"),
        ("a: 1\nb: !!python/object/apply:print [x]\n", "line 2: the tag '!!python/object/apply:print'"),
        ("!!python/name:print a: 1\n", "line 1: the tag"),
        ("a:\n  b:\n\tc: 1\n", "line 3: tabs and spaces are mixed"),
        ("a:\n\tb: 1\nc:\n    d: 1\n", "line 2: tabs and spaces are mixed"),
        ("a: 1\n---\na: 2\n", "line 3: a second YAML document"),
        ("a: 1\nb:2\nc: 3\n", "line 2: .*a space after the colon"),
        ("a: 1\n  b: 2\n", "line 2: .*indentation"),
        ("a: [1, 2\nb: 3\n", "line 1: .*left open"),
        ('a: 1\nb: "C:\\my\\run"\n', "line 2: .*single quotes"),
        ('a: "\\UFFFFFFFF"\n', "line 1: not valid YAML"),
        ("%YAML 1.9\n---\na: 1\n", "line 1: not valid YAML"),
        ("a: 1\nb: \x07\n", "line 2: the character U.0007"),
        ("game = stop\n", "line 1: a config is lines of 'key: value'"),
        ("[a]: 1\n", "line 1: a key must be a name"),
        ("a: &a [*a]\n", "line 1: nested past the limit"),
        ("a: {<<: 3}\n", "line 1: .*mappings for merging"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
        pytest.param(BOMB, "line 5: over the limit of 20,000 values", id="alias bomb"),
        ("a: 1\nb: *c\n", "line 2: .*undefined alias"),
        pytest.param("a:\n" + "- " * 50_000, "limit of 32 levels", id="depth"),
        pytest.param("#" * (MAX_BYTES + 1), "over the limit of 262,144 bytes", id="size"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(read, text, message):
    with pytest.raises(InputError, match=f"a run.yml.*{message}"):
        read(text)


def test_words_that_older_yaml_would_convert_stay_as_written(read):
    data = read("a: no\nb: 2024-01-01\nc: 010\nd: '3'\ne: 1:30\nf: True\n4: !!str 5\n").data
    assert data == {"a": "no", "b": "2024-01-01", "c": 10, "d": "3", "e": "1:30", "f": True, "4": "5"}


def test_aliases_and_merges_give_independent_copies(read):
    data = read("a: &a {x: [1], y: 2}\nb: {y: 3, <<: *a}\n").data
    assert data["b"] == {"x": [1], "y": 3}
    assert data["b"]["x"] is not data["a"]["x"]


def test_a_field_error_gets_the_line_of_its_key_or_of_its_section(read):
    document = read(CLEAN)
    assert "line 9: ppo.sizes[1]: bad" in str(document.explain(FieldError(("ppo", "sizes", 1), "bad")))
    assert "line 5: ppo.clip: bad" in str(document.explain(FieldError(("ppo", "clip"), "bad")))
    assert str(document.explain(FieldError("seed", "bad"))).endswith("a run.yml: seed: bad")


def test_assignments_are_read_as_in_a_file():
    pairs = ["a.b=3e-4", "c = [1, 2]", "d=run #1", "e=false", "f='7'", "g=x=y"]
    assert list(read_assignments(pairs, "--set").values()) == [3e-4, [1, 2], "run #1", False, "7", "x=y"]


@pytest.mark.parametrize("pairs", [["a"], ["a="], ["=1"], ["a=[1"], ["a=1", "a=2"], ["a=!!python/none x"]])
def test_a_bad_assignment_names_its_flag(pairs):
    with pytest.raises(InputError, match="--rule"):
        read_assignments(pairs, "--rule")


def test_overrides_set_and_remove_keys_in_a_copy():
    changed = with_overrides(DATA, {"ppo.sizes.1": 8, "rules.lives": 1, "start_from": None, "steps": None})
    assert changed == {"game": "stop", "ppo": {"rate": 3e-4, "sizes": [64, 8]}, "rules": {"lives": 1}}
    assert DATA["ppo"]["sizes"] == [64, 32]


@pytest.mark.parametrize("key", ["game.x", "ppo.sizes.2", "ppo..rate"])
def test_an_override_with_no_place_to_go_is_refused(key):
    with pytest.raises(InputError, match=key.split(".")[0]):
        with_overrides(DATA, {key: 1})


PIECES = [
    *"[]{}:,-?&*!|>'\"#%@`\\\t\n \x00\x85\u2028a1",
    ": ",
    "- ",
    "\n  ",
    "<<: ",
    "&a ",
    "*a",
    "---\n",
    "!!",
]


@FUZZ
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(0, len(CLEAN)))
def test_any_damage_gives_a_mapping_or_an_input_error(read, damage, at):
    damage = damage.encode() if isinstance(damage, str) else damage
    for content in (damage, CLEAN.encode()[:at] + damage + CLEAN.encode()[at:]):
        with contextlib.suppress(InputError):
            assert isinstance(read(content).data, dict)


TEXT = st.text() | st.sampled_from(
    ["1e6", ".5e6", "2024-01-01", "=", "1_000", "nULL", "tRUE", "<<", "a\tb", "a:\xa0b", "a\x85b", "~"]
)
LEAVES = TEXT | st.integers() | st.floats(allow_nan=False) | st.booleans()
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.just("k"), inner), max_leaves=6
)


@pytest.mark.slow
@FUZZ
@given(VALUES)
def test_what_is_dumped_reads_back(read, value):
    assert read(dump_yaml({"z": value, "a": 1})).data == {"z": value, "a": 1}
