"""Human review: the queue, reviewers' decisions, and the calibration of judges against them."""
