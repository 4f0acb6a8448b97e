"""A log that shows edits."""

import json
import random
import shutil

import pytest

from qe.audit.chain import Key
from qe.audit.files import log_files
from qe.audit.verification import Broken, verify, verify_index
from tests.harness.audit_files import backdate, write


@pytest.fixture
def key_file(tmp_path):
    path = tmp_path / "key"
    path.write_text("sixteen bytes or more\n")
    return path


def verdict(folder, *key_files, head=None):
    keys = [Key.read(path) for path in key_files]
    return verify(folder / "log", log_files(folder / "log"), keys, head)


def current(folder):
    return folder / "log" / "fe.audit.log"


def edit(path, change):
    lines = path.read_bytes().splitlines(keepends=True)
    change(lines)
    path.write_bytes(b"".join(lines))


def three_days(folder, **settings):
    for age in (30, 20, 0):
        write(folder, "a", "b", **settings)
        backdate(current(folder), age)


def test_it_goes_on_across_restarts_rotation_and_retention(tmp_path, key_file):
    three_days(tmp_path, audit_key_file=key_file)
    whole = verdict(tmp_path, key_file)
    assert (whole.first, whole.head.seq, whole.keyless) == (1, 6, 0)
    write(tmp_path, audit_log_delete_age_days=25, audit_key_file=key_file)
    rest = verdict(tmp_path, key_file, head=whole.head)
    assert (rest.first, rest.head.seq) == (3, 7)
    told = json.loads(current(tmp_path).read_text().splitlines()[-1])
    assert (told["stmt_type"], told["stmt"][:21]) == ("RETENTION", "Deleted fe.audit.log.")
    (tmp_path / "log" / "flows.jsonl").write_text("")
    with pytest.raises(Broken, match="is not as retention left it"):
        verdict(tmp_path, key_file)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda ls: ls.insert(2, ls.pop(2).replace(b'"c"', b'"x"')),
            "record 3, .* line 3 .*changed",
        ),
        (lambda ls: ls.insert(2, ls.pop(2)[:50] + b"\n"), "record 3, .* line 3, was changed"),
        (lambda ls: ls.pop(2), "record 3 was removed or moved"),
        (lambda ls: ls.pop(0), "record 1 was removed or moved"),
        (lambda ls: ls.insert(1, ls.pop(3)), "record 2 was removed or moved"),
        (lambda ls: ls.insert(1, ls[0]), "line 2 .* is record 1"),
        (lambda ls: ls.insert(2, b"{,}\n"), "line 3 was added before record 3"),
        (lambda ls: ls.append(b'{"stmt":"e"}\n'), "line 5, was changed or added"),
        (lambda ls: ls.append(b'{"time":"2025-01-01T00:00:00Z","stmt":"e",}\n'), "line 5"),
        (lambda ls: ls.insert(0, ls.pop(0).split(b',"seq"')[0] + b"}\n"), "record 1, .* no seal"),
    ],
)
def test_the_first_edit_is_named(tmp_path, change, named):
    write(tmp_path, *"abcd")
    edit(current(tmp_path), change)
    with pytest.raises(Broken, match=named):
        verdict(tmp_path)


def test_any_changed_byte_shows(tmp_path):
    write(tmp_path, *"abc")
    head, whole, chance = verdict(tmp_path).head, current(tmp_path).read_bytes(), random.Random(1)
    for at in chance.sample(range(len(whole)), 200):
        current(tmp_path).write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(Broken):
            verdict(tmp_path, head=head)


@pytest.mark.parametrize("gone", [0, 1])
def test_a_file_that_retention_did_not_delete(tmp_path, gone):
    three_days(tmp_path)
    log_files(tmp_path / "log")[gone].unlink()
    with pytest.raises(Broken, match=f"record {2 * gone + 1} was removed"):
        verdict(tmp_path)


def test_an_earlier_head_finds_a_cut_tail_even_after_new_records(tmp_path):
    write(tmp_path, *"abc")
    head = verdict(tmp_path).head
    edit(current(tmp_path), list.pop)
    assert verdict(tmp_path).head.seq == 2
    with pytest.raises(Broken, match="record 3 and those after it were removed"):
        verdict(tmp_path, head=head)
    write(tmp_path, *"de")
    with pytest.raises(Broken, match="is not the given head"):
        verdict(tmp_path, head=head)


def test_a_log_made_anew_without_the_key(tmp_path, key_file):
    write(tmp_path, "a")
    write(tmp_path, "b", audit_key_file=key_file)
    assert verdict(tmp_path, key_file).keyless == 1
    with pytest.raises(Broken, match=r"record 2, .* another key"):
        verdict(tmp_path)
    edit(current(tmp_path), list.pop)
    write(tmp_path, "forged")
    with pytest.raises(Broken, match="not sealed with the key"):
        verdict(tmp_path, key_file)
    write(tmp_path, "c", audit_key_file=key_file)
    assert verdict(tmp_path, key_file).keyless == 2  # the count gives it away, as does a head


def test_a_torn_line_is_no_edit(tmp_path):
    write(tmp_path, "a")
    edit(current(tmp_path), lambda lines: lines.append(lines[0][: lines[0].index(b"{}") + 2]))
    assert verdict(tmp_path).torn == 1
    write(tmp_path)
    assert verdict(tmp_path).torn == 1
    write(tmp_path, "b")
    assert (verdict(tmp_path).torn, verdict(tmp_path).head.seq) == (1, 2)


def test_an_edited_index(tmp_path, monkeypatch):
    monkeypatch.setattr("qe.audit.upkeep.SEGMENT_BYTES", 100)
    for name in "ab":
        write(tmp_path / name, name, indexed=True)
    folder = tmp_path / "a" / "log"
    verify_index(folder, log_files(folder), tmp_path)
    shutil.copy(*(next(tmp_path.glob(f"{name}/log/index/*.parquet")) for name in "ba"))
    with pytest.raises(Broken, match="differs from the log"):
        verify_index(folder, log_files(folder), tmp_path)
