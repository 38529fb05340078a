import sparsesop as sop


def test_help_leaves_out_what_needs_a_missing_package(monkeypatch):
    listed = set(dir(sop))
    monkeypatch.setattr(sop, "find_spec", lambda package: None)
    assert listed - set(dir(sop)) == {"CliqueCovariance", "NodeClassifier", "plot"}
