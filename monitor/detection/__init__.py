"""Regression and drift detection: turns run summaries into alerts. This package never imports the store.

A *cohort* is the runs of one family under one version. A *monitor* is a sequential test of one metric, either between
two cohorts (`comparison`) or within one (`drift`). A *hit* is a run whose binary metric is 1, such as a failure.

`FamilyState` and everything that it contains is saved as MessagePack. Field names are therefore the stored format; a
field that has a different name in storage declares it with `field(name=...)`.
"""
