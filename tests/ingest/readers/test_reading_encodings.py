"""Unicode is read as it is. Other bytes stop the load until their encoding is named."""

import codecs

import pytest

from graphrec.errors import InputError, SettingError
from graphrec.ingest.readers import read, text


def table(*names):
    return "user,artist\n" + "".join(f"ann,{name}\n" for name in names)


def artists(batch):
    return [name for part in batch.parts for name in part.rows["artist"]]


@pytest.mark.parametrize("option", [None, "cp1254", "utf-16-le", "utf-8"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_unicode_needs_no_option_and_none_spoils_it(load, mark, encoding, option):
    names = ["Barış Manço", "Ã©", "\ufffd", "坂本龍一", "𝄞"]
    assert artists(load((mark + table(*names)).encode(encoding), encoding=option)) == names


@pytest.mark.parametrize(
    ("encoding", "name", "line"),
    [
        ("cp1252", "Beyoncé", 3),
        ("cp1254", "Barış Manço", 3),
        ("cp1251", "Кино", 3),
        ("cp932", "坂本龍一", 3),
        ("utf-16-le", "Air", 1),
        ("utf-16-be", "Björk", 1),
        ("utf-32", "Björk", 1),
    ],
)
def test_other_bytes_stop_the_load_until_they_are_named(load, zipped, encoding, name, line):
    content = table("Air", name).encode(encoding)
    archive = zipped({"a.csv": table("Björk"), "b.csv": content})
    for given, file in ((content, "data"), (archive, "b.csv")):
        with pytest.raises(InputError, match=rf"{file}, line {line}: .*--encoding cp1252"):
            load(given)
    assert artists(load(archive, encoding=encoding)) == ["Björk", "Air", name]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_line_is_named_however_late_it_comes(load, monkeypatch, end):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    names = ["Ã©", *["Air"] * 50, "Björk"]  # the first passes for UTF-8
    content = table(*names).replace("\n", end).encode("cp1252")
    with pytest.raises(InputError, match="line 53: "):
        load(content)
    assert artists(load(content, encoding="cp1252")) == names


@pytest.mark.parametrize(
    ("content", "options", "line"),
    [
        (table("Air").encode() + b"ann,Bj\xc3", {}, 3),
        (table("Air").encode("utf-16") + b"a", {}, 3),
        (table("Air").encode() + b"ann,\x81\n", {"encoding": "cp1252"}, 3),
        (codecs.BOM_UTF8 + table("Björk").encode() + b"ann,\xe9\n", {"encoding": "cp1252"}, 3),
        ("user,Künstler\nann,Air\n".encode("cp1252"), {"columns": {"artist": "Künstler"}}, 1),
        ("Кто,Что\nann,Air\n".encode("cp1251"), {"columns": {"artist": "Что"}}, 1),
        (b'{"user": "a", "artist": "A"}\n{"user": "a", "artist": "\xe9"}\n', {}, 2),
    ],
)
def test_bytes_that_are_not_text_are_never_passed_on(load, content, options, line):
    with pytest.raises(InputError, match=rf"line {line}: this is not .*--encoding"):
        load(content, **options)


def test_in_stated_utf8_a_damaged_row_costs_only_itself(load):
    batch = load(table("Björk").encode() + b"cy,Bj\xffrk\n", encoding="utf8")
    assert (artists(batch), batch.bad) == (["Björk"], [(3, "unreadable text")])


@pytest.mark.parametrize("option", [None, "utf-16"])
def test_files_that_are_no_tables_may_hold_any_bytes(write, option):
    write("Grüße\n".encode("cp1252"), "in/notes.txt")
    write(b'{"event": "caf\xe9"}\n' * 2, "in/log.jsonl")
    write(bytes(range(256)), "in/cover.bin")
    assert read([write(table("Air"), "in/plays.csv").parent], encoding=option).read == 1


@pytest.mark.parametrize("name", ["klingon", "hex", "undefined"])
def test_an_unknown_encoding_is_refused(load, name):
    with pytest.raises(SettingError, match=name):
        load(table("Air"), encoding=name)
