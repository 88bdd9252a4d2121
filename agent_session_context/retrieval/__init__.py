"""Text search that `search` and `memory` share: queries, tokens, embeddings and rank fusion."""
