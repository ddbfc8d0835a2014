from urllib.error import URLError

import pytest

from tracesieve.replay.errors import CLIENT_ERROR_SELECTORS, ProviderFault, classify_trial_error


@pytest.mark.parametrize("module_name", CLIENT_ERROR_SELECTORS)
def test_classify_trial_error_client_library_error_is_provider_fault(module_name):
    module = pytest.importorskip(module_name)
    for error_type in CLIENT_ERROR_SELECTORS[module_name](module):
        # The constructors have different signatures, so `__init__` is skipped.
        assert classify_trial_error(error_type.__new__(error_type)) == "provider_fault"


@pytest.mark.parametrize("error", [ConnectionResetError(), URLError("unreachable"), ProviderFault()])
def test_classify_trial_error_builtin_network_error_is_provider_fault(error):
    assert classify_trial_error(error) == "provider_fault"


def test_classify_trial_error_unrelated_class_with_same_name_is_failure():
    error_type = type("ProviderFault", (Exception,), {"__module__": ProviderFault.__module__})
    assert classify_trial_error(error_type()) == "fail"
