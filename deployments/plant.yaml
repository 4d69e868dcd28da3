# The planted leak that prefect.yaml deploys. Put your own benchmark and model in place of these.
name: planted
benchmarks:
  - name: trivia
    forms: ../cleanscore/demo/trivia.csv
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct
plant:
  arms: [verbatim, none]
