import gzip
import re

import pytest

from domsieve import InputError, ProfileLibrary
from tests.helpers import TEST_DATA

FIRST, SECOND = gzip.decompress((TEST_DATA / "assign/profiles.hmm.gz").read_bytes()).decode().split("//\n")[:2]


def test_profile_library_read_joins_files_and_directories(write_file):
    first, second = write_file(FIRST + "//\n", "kofam/a.hmm"), write_file(SECOND + "//\n", "kofam/b")
    write_file("a.hmm\n", "kofam/prokaryote.hal")
    expected = re.findall(r"NAME +(\S+)", FIRST + SECOND)
    for source in ([first, second], first.parent, [first, first.parent]):
        library = ProfileLibrary.read(source)
        assert list(library.names) == [profile.name for profile in library] == expected
    with pytest.raises(InputError, match="contains no profiles"):
        ProfileLibrary.read(write_file("notes", "other/notes.txt").parent)


def test_profile_library_read_accepts_mixed_versions(write_file):
    # Format 3/e lacks the mask annotation, which is the last but one of each match line.
    older = re.sub(r"(?m)^(MM .*\n)|(?<= \S \S) \S(?= \S$)", "", SECOND.replace("HMMER3/f", "HMMER3/e"))
    library = ProfileLibrary.read(write_file(f"{FIRST}//\n{older}//\n"))
    assert tuple(profile.M for profile in library) == library.lengths
    assert len(library) == 2
