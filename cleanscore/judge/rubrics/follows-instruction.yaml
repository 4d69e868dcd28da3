name: follows-instruction
instructions: Length, tone and formatting do not count unless the question asks for them.
criteria:
  - name: follows
    question: Does the answer do precisely what the question asks, and do it correctly?
