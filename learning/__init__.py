"""What tracesieve learns from a team's own traffic: text embeddings, topics and failure predictors."""
