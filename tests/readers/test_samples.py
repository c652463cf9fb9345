"""Files with known answers: our own, each with one trap, and the public ones where they are at hand."""

import gzip
import json
import random
import re
import zipfile
from pathlib import Path

import pytest

CASES = Path(__file__).parent
EXPECTED = [
    case | {"file": f"{folder}/{case['file']}"}
    for folder in ("cases", "cases2")
    for case in json.loads((CASES / folder / "expected.json").read_text())
]
READABLE_TEXT = [case for case in EXPECTED if "read" in case and re.fullmatch(r"cases/.*\.(csv|xml)", case["file"])]


def check(cli, path, case):
    status, out, err = cli("inspect", path, *case["options"], "--json")
    if "refuse" in case:
        assert status == 2, case["file"]
        assert any(word.lower() in err.replace(str(path), "").lower() for word in case["refuse"]), err
    else:
        assert status == 0, err
        facts = json.loads(out)
        for key, value in case["read"].items():
            assert facts[key] == (pytest.approx(value, rel=1e-5) if key.endswith("kwh") else value), (case["file"], key)


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_case(cli, case):
    check(cli, CASES / case["file"], case)


def test_public_files(cli, shared):
    folder = shared / "formats" / "public"
    for case in json.loads((folder / "expected.json").read_text()):
        check(cli, folder / case["file"], case)


def as_german_spreadsheet(text):
    if ";" in text or text.startswith("<"):
        return text
    lines = [line.replace(",", ";").replace(".", ",").split(";") for line in text.splitlines()]
    width = max(map(len, lines)) + 1
    return "sep=;\n" + "".join(";".join(line + [""] * (width - len(line))) + "\n" for line in [*lines, []])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16-le"),
        lambda text: as_german_spreadsheet(text).replace(";", "\t").encode("utf-16"),
        lambda text: gzip.compress(as_german_spreadsheet(text).encode("cp1252")),
    ],
    ids=["windows", "utf-16 without a mark", "unicode text", "german and gzipped"],
)
def test_saved_another_way(cli, save):
    for case in READABLE_TEXT:
        Path("EXPORT").write_bytes(save((CASES / case["file"]).read_text("utf-8-sig")))
        check(cli, "EXPORT", case)


def test_cut_or_garbled_files_end_in_a_message_or_a_result(cli):
    rng = random.Random(0)
    with zipfile.ZipFile("packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(CASES / "cases/wide-layout.csv", "wide.csv")
    cli("simulate", "--households", 2, "--days", 3, "--out", "sim")
    files = [(CASES / case["file"], case["options"]) for case in EXPECTED]
    for path, options in [*files, (Path("packed.zip"), []), (Path("sim/readings.parquet"), [])]:
        whole = path.read_bytes()
        garbled = bytearray(whole)
        for _ in range(4):
            garbled[rng.randrange(len(whole))] = rng.choice(b'\0\xff",;\n-:x9')
        for content in (whole[: rng.randrange(len(whole))], garbled):
            Path("broken").write_bytes(content)
            status, _, err = cli("inspect", "broken", *options)
            assert status == 0 or (status == 2 and err.startswith("audit: broken")), path
