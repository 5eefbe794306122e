"""From bytes to text. The sentences are model-written."""

import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from bench._corpus import text
from bench._corpus.corpus import load_corpus
from bench._registry import Registry

REGISTRY = Registry.discover()
LINES = ["The café opens at nine.", "“Really?” she asked."]
RUSSIAN = ["Наш поезд опоздал на целый час.", "Положите синюю папку на мой стол."]


@pytest.fixture
def load(tmp_path):
    def load(data, encoding=None):
        (tmp_path / "mine.txt").write_bytes(data)
        return load_corpus(str(tmp_path / "mine.txt"), REGISTRY, None, None, encoding)

    return load


def texts(corpus):
    return [sentence.text for sentence in corpus.sentences]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \t\n\n"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding, ending):
    corpus = load(ending.join(LINES).encode(encoding))
    assert texts(corpus) == LINES
    assert ("each line: 2" in corpus.account()[0]) == encoding.startswith("utf-8")


@pytest.mark.parametrize(
    ("encoding", "named", "lines"),
    [
        ("cp1251", "Windows-1251", RUSSIAN),
        ("gbk", "GB18030", ["我们的火车晚点了一个小时。", "请把蓝色的文件夹放在桌子上。"]),
        ("cp1250", "Windows-1250", ["Nasz pociąg spóźnił się o godzinę.", "Połóż książkę tutaj."]),
        ("shift_jis", "CP932", ["電車が一時間も遅れました。", "青い本を机に置いてください。"]),
        ("cp1252", "Windows-1252", ["It’s late.", "It costs £5."]),
    ],
)
def test_a_legacy_encoding_is_read_and_named(load, encoding, named, lines):
    corpus = load("\n".join(lines).encode(encoding))
    assert texts(corpus) == lines
    assert f"each line, in {named}: 2 distinct" in corpus.account()[0]
    assert "--encoding" in corpus.remarks[-1]


@given(
    st.lists(
        st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")
        | st.sampled_from(["\n", "\x1b[0m", "+AGEAYgBj-", "~{<:Ky~}", "a"]),
        max_size=8,
    ).map("".join)
)
def test_utf_8_is_never_misread_however_short(written):
    assert text.decode(written.encode(), "mine") == (written, "")


def test_one_accent_far_down_a_file_is_seen(load):
    plain = b"A plain line of text.\n" * 10_000
    assert texts(load(plain + LINES[0].encode()))[-1] == LINES[0]


def test_the_end_of_file_mark_of_dos_is_dropped(load):
    assert texts(load(b"Go on.\r\n\x1a")) == ["Go on."]


def test_a_given_encoding_overrules_the_detector(load):
    data = RUSSIAN[0].encode("cp1251")
    corpus = load(data, "latin-1")
    assert texts(corpus) == [data.decode("latin-1")]
    assert ", in latin-1:" in corpus.account()[0]
    assert not corpus.remarks
    with pytest.raises(InputError, match=r"not valid utf-8, at line 2.*--encoding"):
        load(b"Fine.\n" + data, "utf-8")
    with pytest.raises(InputError, match=r"built-in.*--encoding"):
        load_corpus("short", REGISTRY, encoding="cp1251")


@pytest.mark.parametrize("name", ["klingon", "base64", "", "a\0"])
def test_an_unknown_encoding_is_refused(load, name):
    with pytest.raises(InputError, match=r"no text encoding.*such as"):
        load(b"Go on.", name)


def test_a_gzipped_file_is_unpacked_within_the_limit(load, monkeypatch):
    packed = gzip.compress("\n".join(RUSSIAN * 20).encode("cp1251"))
    assert texts(load(packed)) == RUSSIAN
    with pytest.raises(InputError, match="damaged gzip"):
        load(packed[:-9])
    monkeypatch.setattr(text, "MAX_BYTES", len(packed))
    with pytest.raises(InputError, match="is over"):
        load(packed)


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, "<a>Go on.</a>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (zipped("xl/workbook.xml"), "a spreadsheet.*CSV"),
        (zipped("word/document.xml"), "a word processor's file.*plain text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "an Excel or Word file"),
        (b"%PDF-1.4\n1 0 obj", "a PDF"),
        (zipped("mine.txt"), "an archive"),
        (bytes(range(256)), "not a text file"),
    ],
    ids=["xlsx", "docx", "xls", "pdf", "zip", "noise"],
)
def test_a_file_that_is_not_text_is_named(load, data, named):
    with pytest.raises(InputError, match=f"mine.txt is {named}"):
        load(data)


@given(st.binary(max_size=40))
def test_any_bytes_are_read_or_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(data)
    try:
        found = texts(load_corpus(str(path), REGISTRY))
    except InputError as error:
        assert error.remedy
    else:
        assert all(line and line == line.strip() for line in found)
