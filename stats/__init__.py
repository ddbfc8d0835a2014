"""Statistical functions with no I/O: confidence intervals, sequential tests, the release gate and judge agreement."""
