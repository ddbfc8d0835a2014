"""The simulated user, who answers the questions of an agent under test."""
