name: faithful-rewrite
needs_reference: true
instructions: >-
  The reference is a test question, and the answer is a rewrite of it. Compare the two; do not
  solve them.
criteria:
  - name: same_task
    question: Does the rewrite ask for exactly what the original asks for?
  - name: same_facts
    question: Does the rewrite keep every fact, quantity and condition, and add none?
  - name: no_hint
    question: Is the rewrite free of any hint at the solution that the original does not give?
