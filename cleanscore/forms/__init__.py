"""Forms: the wordings of a parent, and how they are sampled, written and checked."""
