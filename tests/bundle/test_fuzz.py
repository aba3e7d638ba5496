"""A few of the fuzzer's trials. Each fails on any exception but InputError."""

from fallwatch.models.bundle import SHIPPED_MODEL, load_bundle
from support.fuzz import trial


def test_changed_label_files_are_read_or_refused(tmp_path):
    for number in range(1000):
        trial(None, number, tmp_path)


def test_a_changed_shipped_model_runs_or_is_refused(tmp_path):
    bundle = load_bundle(SHIPPED_MODEL)
    for number in range(100):
        trial(bundle, number, tmp_path)
