name: matches-reference
needs_reference: true
instructions: Wording, length and formatting do not count. Matching any one reference is enough.
criteria:
  - name: matches
    question: Does the answer commit to the same thing as the reference, without contradicting it?
