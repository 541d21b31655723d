"""Search results stay as they were recorded. `python tests/recording.py` records them again."""

import gzip
import json
from statistics import fmean

import pytest
from recording import EXPECTED_RESULTS_PATH, build_recorded_indexes, record_results

# Each processor rounds the teacher's int8 arithmetic differently, which reorders products with nearly equal scores.
# Between AVX2 and VNNI, the mean overlap is at least 0.91 on first pages and 0.73 on deep pages.
MIN_OVERLAP = 0.87
MIN_DEEP_PAGE_OVERLAP = 0.65


@pytest.fixture(scope="module")
def index_paths(tmp_path_factory):
    return build_recorded_indexes(tmp_path_factory.mktemp("recorded"))


def compute_overlap(actual_ids, expected_ids):
    shared_count = len(set(actual_ids) & set(expected_ids))
    return shared_count / max(len(actual_ids), len(expected_ids)) if actual_ids or expected_ids else 1


@pytest.mark.parametrize("index_name", ["exact", "approximate"])
def test_results_match_the_recording(index_paths, index_name):
    expected_by_options = json.loads(gzip.decompress(EXPECTED_RESULTS_PATH.read_bytes()))[index_name]
    actual_by_options = record_results(index_paths[index_name])
    for options_name, expected in expected_by_options.items():
        pairs = list(zip(actual_by_options[options_name], expected, strict=True))
        assert [actual["english"] for actual, _ in pairs] == [results["english"] for results in expected]
        assert fmean(actual["weak"] == recorded["weak"] for actual, recorded in pairs) >= 0.94
        overlap = fmean(compute_overlap(actual["ids"], recorded["ids"]) for actual, recorded in pairs)
        assert overlap >= (MIN_DEEP_PAGE_OVERLAP if options_name == "deep page" else MIN_OVERLAP), options_name
        match_count = sum(actual["matches"] or 0 for actual, _ in pairs)
        assert match_count == pytest.approx(sum(results["matches"] or 0 for results in expected), rel=0.02)
