from collections import Counter

import pytest

from fallwatch.errors import InputError
from fallwatch_export.corpus import label_formats
from fallwatch_export.corpus.labels import Span, read_labels

HEADER = "file,start,end,label,group\n"
CLEAN = HEADER + "a.wav,1.5,2.25,fall,hall\na.wav,4,5,door slam,hall\nsub/b.wav,,,daily,den\n"
A_SPANS = (Span(1.5, 2.25, "fall"), Span(4, 5, "door slam"))


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.wav", "sub/b.wav"):
        (tmp_path / name).touch()

    def read(text, name="labels.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        clips = read_labels([tmp_path / name])
        return {str(clip.path.relative_to(tmp_path)): (clip.spans, clip.group) for clip in clips}

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("1.5", "1,5").replace("2.25", "2,25"),
        CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
        CLEAN.replace("fall,hall", "Fall.,HALL").replace("sub/", "sub\\"),
        CLEAN.replace(HEADER, '"File","Start (s)","End (s)","Label","Group"\n'),
        "Falls of March,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n") + "# the end\n",
        CLEAN.replace("\n", ",notes\n"),
        CLEAN + CLEAN,
        "group,label,end,start,file\nhall,door slam,5,4,a.wav\nden,daily,,,sub/b.wav\n"
        "hall,fall,2.25,1.5,./a.wav",
    ],
)
def test_files_as_people_save_them(read, text):
    whole = (Span(None, None, "daily"),)
    assert read(text) == {"a.wav": (A_SPANS, "hall"), "sub/b.wav": (whole, "den")}


@pytest.mark.parametrize("name", ["a.txt", "a.wav.txt"])
def test_audacity_track_labels_the_recording_beside_it(read, name):
    text = "1,500000\t2,250000\tfall\n\\\t100.0\t900.0\n4,000000\t5,000000\tdoor slam\n"
    assert read(text, name) == {"a.wav": (A_SPANS, "by-file-1")}


@pytest.mark.parametrize(
    ("header", "scene"), [("filename\tonset\toffset\tevent_label\n", ""), ("", ""), ("", "home\t")]
)
def test_dcase_strong_labels(read, header, scene):
    rows = f"a.wav\t{scene}1.5\t2.25\tFall\na.wav\t{scene}4\t5\tDoor slam\nsub/b.wav\t\t\t\n"
    clips = read(header + rows, "meta.tsv")
    assert {name: spans for name, (spans, _) in clips.items()} == {
        "a.wav": A_SPANS,
        "sub/b.wav": (),
    }


@pytest.mark.parametrize("time", ["1,200.5", "1.200,5", "1\xa0200,5", "1.2005E+03"])
def test_unambiguous_thousands(read, time):
    spans, _ = read(f"file;start;end;label\na.wav;9;{time};fall")["a.wav"]
    assert spans == (Span(9, 1200.5, "fall"),)


def test_dcase_weak_labels(read):
    spans, _ = read("filename\tevent_labels\na.wav\tDog,Speech\n", "weak.tsv")["a.wav"]
    assert spans == (Span(None, None, "dog"), Span(None, None, "speech"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        ("a.wav,1,2,fall,hall\n", "line 1: expected the header"),
        (HEADER + "c.wav,1,2,fall,hall", "line 2: no such recording"),
        (HEADER + ",1,2,fall,hall", "line 2: no file name"),
        (HEADER + "\n\na.wav,3,2,fall,hall", "line 4: ends at 2 s, before"),
        (HEADER + "a.wav,3,,fall,hall", "line 2: give both"),
        (HEADER + "a.wav,1,2,,hall", "line 2: no label"),
        (HEADER + "a.wav,nan,2,fall,hall", "line 2: start is 'nan'"),
        (HEADER + "a.wav,-1,2,fall,hall", "line 2: start is '-1'"),
        (HEADER + "a.wav,1,1:30,fall,hall", "line 2: end is '1:30'"),
        (HEADER + "a.wav,1,5,2,25,fall,hall", "line 2: 7 cells under 5 headings"),
        (HEADER + 'a.wav,999.5,"1,234",fall,hall', "line 2: .* different decimal marks"),
        (HEADER + 'a.wav,1,2,"fall,hall\nsub/b.wav,,,x,den\n', "line 2: .*line break"),
        (CLEAN + "a.wav,7,8,fall,den", "line 5: a.wav is in group 'den' here but 'hall' on line 2"),
        (CLEAN.replace("den", ""), "line 4: no group"),
        (CLEAN.replace("group", "gruop"), "line 1: is column 'gruop' meant to be 'group'"),
        (CLEAN.replace("start,end", "start_ms,end_ms"), "line 1: is column 'start_ms'"),
        (CLEAN.replace("end", "duration"), "line 1: give both a start and an end column"),
        (CLEAN.replace("group", "class"), "line 1: two columns give the label"),
        ("a.wav\t1\t2\tfall\na.wav\t#REF!\t5\tfall\n", "line 2: start is '#REF!'"),
        ("a.wav\tfall\n", "line 1: whole-clip labels need"),
        ("1\t2\tfall\n", r"needs one recording named labels\.\* beside it; found none"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(InputError, match=rf"labels\.csv: .*{message}"):
        read(text)


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(label_formats, "LARGEST_FILE", 10)
    with pytest.raises(InputError, match="larger than"):
        read(CLEAN)


def test_a_recording_may_not_be_in_two_label_files(read, tmp_path):
    read(CLEAN)
    (tmp_path / "sub/more.csv").write_text(HEADER + "../a.wav,,,fall,other\n")
    with pytest.raises(InputError, match=r"more\.csv: .* already labelled in .*labels\.csv"):
        read_labels([tmp_path / "labels.csv", tmp_path / "sub/more.csv"])


def test_clips_without_groups_are_dealt_evenly(read, tmp_path):
    for i in range(20):
        (tmp_path / f"{i}.wav").touch()
    clips = read("file,label\n" + "".join(f"{i}.wav,{'ab'[i % 4 == 0]}\n" for i in range(20)))
    shares = Counter((spans[0].label, group) for spans, group in clips.values())
    assert shares == {
        (label, f"by-file-{n}"): count for label, count in [("a", 3), ("b", 1)] for n in range(1, 6)
    }
