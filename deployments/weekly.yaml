# The audit that prefect.yaml schedules. Put your own benchmarks and models in place of these.
name: weekly
benchmarks:
  - name: trivia
    forms: ../cleanscore/demo/trivia.csv
    controls: ../cleanscore/demo/trivia_controls.csv
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct
