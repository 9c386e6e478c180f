import pytest

from vpnb import InputError
from vpnb.files import atomic, read_json, read_unicode, write_bytes


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    write_bytes(path, b"old")

    def write():
        with atomic(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_reads_however_an_editor_saved_it(tmp_path, encoding):
    (tmp_path / "a.json").write_bytes('{\r\n"a": "é"}'.encode(encoding))
    assert read_json(tmp_path / "a.json") == {"a": "é"}


@pytest.mark.parametrize("text", ["", '{"a": ', "[]"])
def test_damaged_json_is_named(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=r"a\.json"):
        read_json(tmp_path / "a.json")


def test_a_file_that_is_not_unicode_is_named_and_not_misread(tmp_path):
    (path := tmp_path / "s.yaml").write_text("out: é", "utf-16")
    assert read_unicode(path) == "out: é"
    path.write_text("out: é", "cp1252")
    with pytest.raises(InputError, match=r"s\.yaml is in neither UTF-8 nor UTF-16"):
        read_unicode(path)
